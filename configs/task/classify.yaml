_target_: embedlab.tasks.classify.Classify
split: auto # auto: the data's own split if it has one; random; folds
split_seed: 0
splits: 1 # how many random splits, or folds
train: null # fractions of the labelled nodes; the rest is for testing
val: null
