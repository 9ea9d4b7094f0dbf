# @package _global_
# Luo et al.'s protocol: train for all epochs, and test the epoch that is best on validation.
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
