# @package _global_
model:
  dim: 16
  hidden_share: 0.3
  lr: 0.01
  weight_decay: 3.0e-4
trainer:
  monitor: rmse
