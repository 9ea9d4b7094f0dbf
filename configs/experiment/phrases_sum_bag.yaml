# @package _global_
# imdb_sum_bag on six phrases, where each epoch is one step on all of them.
defaults:
  - imdb_sum_bag
  - _self_
  - override /dataset: phrases

model:
  dim: 5
  table_init: 0.1 # 0.5 / dim
  head_init: positive
  batch_size: 6
  lr: 0.05
trainer:
  epochs: 15
