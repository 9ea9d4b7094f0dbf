# @package _global_
# Trains any nn.Module that you name: model=pyg model.class_name=my_file.Net +model.heads=8
defaults: [/model/parts/network, _self_]

model:
  _target_: null
  class_name: GCN # a dotted path, or a class in torch_geometric.nn
  # For the next three, null keeps your class's default. If it has none, or is one of PyG's classes,
  # it gets 64, 2 and 0.5.
  hidden: null
  layers: null
  dropout: null
  args: {} # more arguments for the class's constructor
  args_if_taken: {} # the same, but skipped if the class does not take them
