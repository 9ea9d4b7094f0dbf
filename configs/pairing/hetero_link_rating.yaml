# @package _global_
model:
  dim: 16
  init: 0.03
  hidden_share: 0.4
  lr: 0.003
  weight_decay: 2.0e-3
trainer:
  monitor: rmse
  epochs: 3
