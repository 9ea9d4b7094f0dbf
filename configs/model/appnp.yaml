# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
defaults: [/model/parts/network, _self_]

model:
  _target_: embedlab.models.APPNP
  hidden: 64
  steps: 10 # of propagation; K in PyG
  alpha: 0.1 # the teleport probability
  dropout: 0.5
  node_vectors: null

trainer:
  early_stopping: null
