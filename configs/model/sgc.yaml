# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
model:
  _target_: embedlab.models.sgc.SGC
  steps: 2
  lr: 0.2
  weight_decay: 1.3e-5
  feature_scaling: auto

trainer:
  epochs: 100
  early_stopping: null
  keep: last
