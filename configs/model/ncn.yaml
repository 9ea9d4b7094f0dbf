# @package _global_
# A shallow network under a link decoder that sees common neighbours, after Wang et al. 2024.
defaults:
  - /model/parts/network
  - _self_
  - override /task: link

model:
  _target_: embedlab.models.LinearGCN
  hidden: 128
  steps: 1
  input_dropout: 0.5
  dropout: 0.3
  lr: 0.01
  link_decoder: ncn

trainer:
  epochs: 100
  early_stopping:
    patience: 20
