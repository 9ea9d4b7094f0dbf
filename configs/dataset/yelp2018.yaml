_target_: embedlab.datasets.CheckIns
name: yelp2018
