# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
defaults: [/model/parts/network, _self_]

model:
  _target_: embedlab.models.GRAND
  hidden: 32
  steps: 8 # of propagation
  samples: 4 # random augmentations in each training step
  node_dropout: 0.5
  input_dropout: 0.5
  hidden_dropout: 0.5
  temperature: 0.5 # for sharpening their mean prediction
  consistency: 1.0 # the weight of the consistency loss
  batch_norm: false
  node_vectors: null

trainer:
  epochs: 2000
  early_stopping:
    patience: 100
