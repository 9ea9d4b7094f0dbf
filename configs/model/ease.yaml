# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: link
  - override /optimizer: none

model:
  _target_: embedlab.models.ease.EASE
  l2: 150.0

trainer:
  monitor: ndcg@20
  epochs: 1
