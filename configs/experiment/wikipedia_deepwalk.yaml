# @package _global_
# A well-known DeepWalk tutorial on Wikipedia's "See also" links: short walks, and many epochs.
defaults:
  - override /model: deepwalk
  - override /dataset: seealsology

seed: 14
model:
  walks_per_node: 10
  walk_length: 5
  self_avoiding: true
  dim: 256
  window: 4
  negatives: 10
  lr: 0.03
scheduler:
  final_lr: 0.0007
trainer:
  epochs: 50
