# @package _global_
defaults:
  - override /task: link
  - override /optimizer: none

model:
  _target_: embedlab.models.LinkHeuristic
  method: resource_allocation # or common_neighbours, adamic_adar, degree_product

trainer:
  epochs: 1
