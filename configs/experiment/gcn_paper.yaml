# @package _global_
# The exact protocol of Kipf and Welling's code. Its early stopping can end a run before it has learned.
defaults:
  - override /model: gcn

model:
  hidden: 16
  weight_decay: 5.0e-4
  feature_scaling: rows
trainer:
  monitor: loss
  keep: last
  early_stopping: { rule: window, patience: 10 }
