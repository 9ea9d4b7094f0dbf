# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
model:
  _target_: embedlab.models.gcnii.GCNII
  hidden: 64
  layers: 64
  alpha: 0.1
  lam: 0.5
  dropout: 0.6
  lr: 0.01
  weight_decay: 5.0e-4
  conv_decay: 0.01
  feature_scaling: auto

trainer:
  epochs: 1500
  early_stopping:
    patience: 100
