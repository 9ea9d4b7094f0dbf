# @package _global_
defaults:
  - override /dataset: imdb
  - override /task: classify
  - override /scheduler: linear

model:
  _target_: embedlab.models.BagClassifier
  dim: auto # auto: a dimension for each class, but at least 16 and at most 256
  ngrams: auto # the most words in an n-gram; auto: 3, or 2 above ten million characters of text
  characters: auto # character 3- to 5-grams within words; auto: up to ten million characters
  min_count: 2 # texts that an n-gram must occur in
  max_vocabulary: null # for each length of n-gram
  max_tokens: null # of each text
  pad: false # true: unknown words count, and so does padding up to max_tokens
  punctuation: true # marks are tokens
  distinct: true # an n-gram counts once in a text
  pooling: weighted # or mean, sum. weighted: ratio ** ratio_power * idf ** idf_power, normalised
  ratio_power: 0.5 # the ratio is an n-gram's naive-Bayes log-count ratio
  idf_power: 1.0 # idf is its inverse document frequency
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
  lr: 0.001 # the optimizer's learning rate, for the head
  table_lr: 0.15 # the embeddings' learning rate, under plain SGD; null: the optimizer trains them
  weight_decay: 0.0

trainer:
  epochs: 25
  early_stopping: { patience: 2 }
