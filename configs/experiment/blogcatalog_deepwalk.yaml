# @package _global_
# The settings of Perozzi et al. 2014, scored on ten random splits, with half the nodes labelled.
defaults:
  - override /model: deepwalk
  - override /dataset: blogcatalog

model:
  walks_per_node: 80
  walk_length: 40
task:
  splits: 10
