# @package _global_
# Luo et al.'s protocol: no early stop, and the test score of the best validation epoch.
defaults:
  - override /model: gnn
  - override /optimizer: adam
  - override /scheduler: constant

model:
  use_degree: false
  norm: layer
  lr: 0.001
  weight_decay: 5.0e-5
  feature_scaling: rows
trainer:
  epochs: 1000
  monitor: accuracy
