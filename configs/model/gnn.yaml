# @package _global_
# Luo et al. 2024's network. Their settings for each graph are in table/tuned_gnn.yaml.
defaults:
  - /model/parts/network
  - _self_
  - override /optimizer: adamw
  - override /scheduler: one_cycle

model:
  _target_: embedlab.models.GNN
  conv: gcn # or sage, gat, gin; none ignores the edges
  hidden: 64
  layers: 2
  norm: layer # or batch, none
  residual: true # add a learned linear map of each layer's input
  dropout: 0.5
  use_degree: true # tell the first layer each node's degree
  pool: mean # or sum, max: how the nodes of each graph in a collection are joined
  use_size: false # in a collection, tell the first layer how many nodes the graph has
  weight_decay: 0.01

trainer:
  early_stopping: null # the rate falls to the end, where the best epochs are
  monitor: main
