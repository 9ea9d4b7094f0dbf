# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: link
  - override /scheduler: linear

model:
  _target_: embedlab.models.hetero_link.HeteroLink
  dim: 64
  raters: 8 # how many of an item's users send it messages
  init: 0.1 # the deviation of the starting vectors
  hidden_share: 0.5 # of a user's edges, in each step
  batch_size: 128 # users
  steps: 100 # the fewest in an epoch
  temperature: 0.22 # this and the next five are for task=link
  negatives: 1500 # items in the sampled softmax
  session_window: 3 # with times: ratings this many apart count as related
  session_weight: 1.5
  path_rank: 640 # of the closed-form path from a user through items and other users
  path_weight: 0.75 # its share in the scores; 0 leaves it out
  lr: 0.015
  weight_decay: 1.0e-5

trainer:
  monitor: ndcg@20
  epochs: 4
  early_stopping: null
