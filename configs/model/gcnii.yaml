# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
defaults: [/model/parts/network, _self_]

model:
  _target_: embedlab.models.GCNII
  hidden: 64
  layers: 64
  alpha: 0.1 # the weight of the initial residual
  lam: 0.5 # the paper's lambda, for the identity mapping; theta in PyG
  dropout: 0.6
  conv_decay: ${by_task:auto,link:0.0}
  node_vectors: null

trainer:
  epochs: 1500
  early_stopping:
    patience: 100
