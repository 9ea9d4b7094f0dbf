_target_: embedlab.datasets.Heterophilous
name: amazon_ratings
