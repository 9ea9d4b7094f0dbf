# @package _global_
# Settings chosen on a fifth of the training reviews. This holds out only 1,000, to calibrate.
defaults:
  - override /model: embedding_bag

task:
  val: 0.04
model:
  dim: 1
  ngrams: 4
  ratio_power: 1.0
  idf_power: 0.5
  ending: 1.0
  table_init: 0.0
  table_lr: 0.3
trainer:
  epochs: 16
  early_stopping: null
  keep: last
