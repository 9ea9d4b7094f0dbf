_target_: embedlab.trainer.Trainer
device: auto # auto, cpu, cuda or cuda:N
epochs: 200
early_stopping: # null: run every epoch
  rule: patience # patience: no new best for that many epochs; window: worse than their mean
  patience: 50
monitor: auto # the validation score that stopping and `keep: best` follow; main: the main metric
keep: best # best or last weights
clip_grad_norm: null
precision: fp32 # or bf16
accelerate: true # false: plain PyTorch and PyG, with nothing swapped
batch_size: null # how many graphs of a collection are in a step; null: 64
sampling: null # see trainer=minibatch
deterministic: false # true: skip-gram, too, repeats bit for bit, on one CPU thread
tensorboard: false
checkpoint_seconds: 10
workers: null # CPU cores to use; null: all
