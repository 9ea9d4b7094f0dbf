_target_: embedlab.datasets.Heterophilous
name: squirrel_filtered
