# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
defaults: [/model/parts/network, _self_]

model:
  _target_: embedlab.models.SGC
  steps: 2 # of propagation; K in PyG
  lr: 0.2
  weight_decay: ${by_task:1.3e-5,link:0.0}
  node_vectors: null

trainer:
  epochs: 100
  early_stopping: null
  keep: last
