_target_: embedlab.datasets.published.Published
name: facebook
