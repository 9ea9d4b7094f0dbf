_target_: embedlab.datasets.Heterophilous
name: chameleon_filtered
