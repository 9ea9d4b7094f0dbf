_target_: embedlab.trainer.loop.Trainer
device: auto # auto, cpu, cuda or cuda:N
epochs: 200
early_stopping: # null: run every epoch
  rule: patience # patience: no new best for that many epochs; window: worse than their mean
  patience: 10
monitor: loss # the validation score that stopping and `keep: best` follow
keep: best # best or last weights
sampling: null # see trainer=minibatch
deterministic: false # true: skip-gram, too, repeats bit for bit, on one CPU thread
tensorboard: false
checkpoint_seconds: 10
workers: null # CPU cores to use; null: all
