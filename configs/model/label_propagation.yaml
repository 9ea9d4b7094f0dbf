# @package _global_
defaults:
  - override /optimizer: none

model:
  _target_: embedlab.models.label_propagation.LabelPropagation
  alpha: 0.9
  steps: 50

trainer:
  epochs: 1
