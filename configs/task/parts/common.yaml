# The settings that every task has.
split: auto # auto: the data's own split, or else random; also random, folds, and for ratings time, last
split_seed: 0
splits: 1 # how many splits or folds to train on
train: null # the fraction of the labelled examples, or of the edges, to train on; null: 0.8
val: null # the fraction for validation; null: 0.1. The rest is the test set
main_metric: auto # the metric that picks the best seed or setting; auto: the task's usual one
metrics: {} # metrics of your own, as NAME: {function: my.function, higher_is_better: false}
only_split: null # give a number, counted from 0, to train on that split alone
