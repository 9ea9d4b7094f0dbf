# @package _global_
model:
  _target_: embedlab.models.label_propagation.LabelPropagation
  alpha: 0.9
  steps: 50

trainer:
  epochs: 1
