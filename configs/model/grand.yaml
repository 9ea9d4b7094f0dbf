# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
model:
  _target_: embedlab.models.grand.GRAND
  hidden: 32
  steps: 8
  samples: 4
  node_dropout: 0.5
  input_dropout: 0.5
  hidden_dropout: 0.5
  temperature: 0.5
  consistency: 1.0
  batch_norm: false
  lr: 0.01
  weight_decay: 5.0e-4
  feature_scaling: auto

trainer:
  epochs: 2000
  early_stopping:
    patience: 100
