# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
model:
  _target_: embedlab.models.appnp.APPNP
  hidden: 64
  steps: 10
  alpha: 0.1
  dropout: 0.5
  lr: 0.01
  weight_decay: 5.0e-4
  feature_scaling: auto

trainer:
  epochs: 200
  early_stopping: null
