# @package _global_
defaults:
  - override /dataset: seealsology
  - override /task: probe
  - override /optimizer: none
  - override /scheduler: linear

model:
  _target_: embedlab.models.SkipGram
  dim: 128
  walk_length: 80 # the number of nodes in a walk
  walks_per_node: 10
  p: 1.0 # node2vec's return parameter; below 1, walks tend to step back
  q: 1.0 # node2vec's in-out parameter; below 1, walks tend to move away
  self_avoiding: false # true: a walk never visits a node twice
  window: 10 # how many nodes on each side count as context
  negatives: 5 # negative samples for each pair
  subsample: 1.0e-3 # word2vec's threshold for dropping some visits to frequent nodes; 0: keep all
  lr: 0.025

trainer:
  epochs: 1
  early_stopping: null
  keep: last
