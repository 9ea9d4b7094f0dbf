# What every task takes.
split: auto # auto: the data's own split if it has one; random; folds; for ratings, time or last
split_seed: 0
splits: 1 # how many published splits, random splits or folds
train: null # fractions of the labelled rows or of the edges; the rest is for testing
val: null # if null, 0.8 and 0.1
main_metric: auto # ranks seeds, settings and trials; auto: the task's usual one
metrics: {} # your own, as NAME: {function: my.function, higher_is_better: false}
only_split: null # train on this one of the splits alone, counted from 0
