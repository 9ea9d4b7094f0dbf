_target_: embedlab.tasks.link.Link
split: auto # ratings can also be split by `time`, or by each user's `last` two
split_seed: 0
splits: 1
train: null # fractions of the edges; the rest is for testing. Default: 0.8 and 0.1
val: null
