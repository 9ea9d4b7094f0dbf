# @package _global_
defaults:
  - override /dataset: imdb
  - override /task: classify
  - override /scheduler: linear

model:
  _target_: embedlab.models.BagClassifier
  dim: auto # auto: a dimension for each class, but at least 16 and at most 256
  ngrams: auto # the most words in an n-gram; auto: 3, or 2 above ten million characters of text
  characters: auto # true: runs of 3 to 5 characters in a word count too; auto: up to that size
  min_count: 2 # texts that an n-gram must occur in
  max_vocabulary: null # for each length of n-gram
  max_tokens: null # of each text
  pad: false # true: unknown words count, and so does padding up to max_tokens
  punctuation: true # marks are tokens
  distinct: true # an n-gram counts once in a text
  pooling: weighted # by the next three keys, and then scaled to unit length; or mean, sum
  ratio_power: 0.5 # of an n-gram's naive-Bayes log-count ratio
  idf_power: 1.0 # of its inverse document frequency
  smoothing: 1.0 # added to the counts in that ratio
  ending: 0.0 # extra weight for the last 30 or so tokens, under weighted pooling
  hidden: null # units of a ReLU layer in the head
  bias: true
  table_init: 0.01 # uniform within plus or minus this
  head_init: unit # or glorot, normal, positive
  loss: hinge # a linear SVM's; or cross_entropy, squared
  reduction: mean # or sum, over a batch
  balanced_sample: null # train on this many texts, as many from each class
  batch_size: null # null: chosen by the number of texts, and by how much they have in common
  lr: 0.001 # of the optimizer
  table_lr: 0.15 # of plain SGD on the table's rows; null: the optimizer has the table too
  weight_decay: 0.0

trainer:
  epochs: 25
  early_stopping: { patience: 2 }
