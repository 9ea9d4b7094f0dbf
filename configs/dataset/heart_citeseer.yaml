_target_: embedlab.datasets.HeartCiteseer
