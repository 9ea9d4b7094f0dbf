# @package _global_
defaults:
  - override /dataset: imdb
  - override /task: probe
  - override /optimizer: none
  - override /scheduler: linear

model:
  _target_: embedlab.models.Word2Vec
  dim: 100
  window: 5
  negatives: 5
  min_count: 5 # how often a word must occur
  subsample: 1.0e-3 # word2vec's threshold for thinning out frequent words; 0: keep all
  lr: 0.025

trainer:
  epochs: 5
  early_stopping: null
  keep: last
