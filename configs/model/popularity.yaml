# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: link
  - override /optimizer: none

model:
  _target_: embedlab.models.popularity.Popularity

trainer:
  monitor: ndcg@20
  epochs: 1
