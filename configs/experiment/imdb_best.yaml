# @package _global_
# Settings chosen on validation, then fitted to all the training reviews.
defaults:
  - override /model: embedding_bag

task:
  val: 0.0
model:
  dim: 1
  ngrams: 4
  ending: 1.0
  table_init: 0.0
  table_lr: 4.0
