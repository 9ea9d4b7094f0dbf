# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: link

model:
  _target_: embedlab.models.lightgcn.LightGCN
  dim: 64
  layers: 3
  steps: 8 # batches an epoch
  l2: 1.0e-3
  lr: 0.02

trainer:
  monitor: ndcg@20
  epochs: 200
  early_stopping:
    patience: 15
