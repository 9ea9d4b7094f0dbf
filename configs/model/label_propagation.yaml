# @package _global_
defaults:
  - override /optimizer: none

model:
  _target_: embedlab.models.LabelPropagation
  alpha: 0.95 # the weight of the neighbours' labels; chosen on Cora's validation nodes
  steps: 50

trainer:
  epochs: 1
