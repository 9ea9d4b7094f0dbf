# @package _global_
# Neural Common Neighbour, after Wang et al. 2024: a one-layer network, and an MLP that scores a pair
# of nodes from their vectors and those of their common neighbours.
defaults:
  - /model/parts/network
  - _self_
  - override /task: link
  - override /scheduler: cosine

model:
  _target_: embedlab.models.LinearGCN
  hidden: 256
  alpha: 0.5 # the weight of a node's own vector, against its neighbours'
  input_dropout: 0.6
  dropout: 0.1
  link_decoder: ncn

trainer:
  epochs: 60
  early_stopping:
    patience: 20
