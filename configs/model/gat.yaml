# @package _global_
# The paper's settings for Cora. Those for the other graphs are in table/planetoid.yaml.
model:
  _target_: embedlab.models.gat.GAT
  hidden: 8
  heads: 8
  output_heads: 1
  dropout: 0.6
  lr: 0.005
  weight_decay: 5.0e-4
  feature_scaling: auto

trainer:
  epochs: 1000
  early_stopping:
    patience: 100
