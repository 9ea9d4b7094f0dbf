_target_: embedlab.datasets.Heterophilous
name: actor
