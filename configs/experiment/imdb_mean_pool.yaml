# @package _global_
# TensorFlow's tutorial on word embeddings.
defaults:
  - override /model: embedding_bag
  - override /scheduler: constant

task:
  val: 0.2
  split_seed: 123
model:
  dim: 16
  ngrams: 1
  min_count: 1
  max_vocabulary: 9998 # 10,000 with padding and the unknown word
  max_tokens: 100
  pad: true
  punctuation: false
  distinct: false
  pooling: mean
  hidden: 16
  table_init: 0.05
  head_init: glorot
  loss: cross_entropy
  batch_size: 1024
  lr: 1.0e-3
  table_lr: null
trainer:
  epochs: 15
  early_stopping: null
  keep: last
  tensorboard: true
