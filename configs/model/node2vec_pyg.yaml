# @package _global_
defaults:
  - override /dataset: seealsology
  - override /task: probe
  - override /scheduler: linear

model:
  _target_: embedlab.models.PygNode2Vec
  dim: 128
  walk_length: 20
  walks_per_node: 10
  p: 1.0
  q: 1.0
  self_avoiding: false
  window: 9 # PyG's context_size minus 1
  negatives: 1
  batch_size: 128 # walks in a batch
  lr: 0.01

trainer:
  epochs: 3
  early_stopping: null
  keep: last
