_target_: embedlab.datasets.Heterophilous
name: roman_empire
