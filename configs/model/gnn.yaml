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
  use_degree: true # add each node's degree as an input
  pool: mean # or sum, max: the global pooling, for a dataset of many graphs
  use_size: false # for a dataset of many graphs: add the graph's number of nodes as an input
  weight_decay: 0.01

trainer:
  early_stopping: null # with a one-cycle schedule, the best epochs come last
  monitor: main # keep the epoch with the best main metric, such as accuracy
