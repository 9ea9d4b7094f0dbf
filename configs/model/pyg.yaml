# @package _global_
# model=pyg model.class_name=GAT +model.args.heads=8
model:
  _target_: embedlab.models.pyg.PygModel
  class_name: GCN # a class in torch_geometric.nn, or a dotted path
  hidden: 64 # this and the next two go to classes that take them
  layers: 2
  dropout: 0.5
  args: {} # further arguments of the class
  feature_scaling: auto
  lr: 0.01
  weight_decay: 5.0e-4

trainer:
  early_stopping:
    patience: 50
