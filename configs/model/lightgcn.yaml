# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: link

model:
  _target_: embedlab.models.LightGCN
  dim: 64
  layers: 3
  steps: 8 # batches in each epoch
  l2: 1.0e-3
  lr: 0.02

trainer:
  epochs: 200
  early_stopping:
    patience: 15
