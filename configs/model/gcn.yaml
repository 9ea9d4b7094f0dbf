# @package _global_
# Kipf and Welling 2017, with the stopping rule of the authors' code.
defaults:
  - override /dataset: cora
  - override /task: classify

model:
  _target_: embedlab.models.gcn.GCN
  hidden: 16
  layers: 2
  residual: false
  propagation: renormalized # or chebyshev, first_order, single_parameter, first_order_term, none
  order: 2 # of the Chebyshev polynomial
  dropout: 0.5
  inner_dropout: true # false: only on the first and last layer
  feature_scaling: auto # rows for bags of words, else columns; or rows, columns, none
  lr: 0.01
  weight_decay: 5.0e-4 # on the first layer alone

trainer:
  keep: last
  early_stopping:
    rule: window
