_target_: embedlab.datasets.CheckIns
name: gowalla
