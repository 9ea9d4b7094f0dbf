# @package _global_
# A sum of word vectors under one linear output, trained a review at a time.
defaults:
  - override /model: embedding_bag
  - override /optimizer: sgd
  - override /scheduler: constant

model:
  dim: 100
  ngrams: 1
  min_count: 1
  punctuation: false
  pooling: sum
  bias: false
  table_init: 0.005 # 0.5 / dim
  head_init: normal
  loss: squared
  reduction: sum
  balanced_sample: 10000
  batch_size: 1
  lr: 0.01
  table_lr: ${.lr}
trainer:
  epochs: 2
  early_stopping: null
  keep: last
