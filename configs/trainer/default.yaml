_target_: embedlab.trainer.Trainer
device: auto # auto, cpu, cuda or cuda:N
epochs: 200
early_stopping: # null: run every epoch
  # patience: stop after that many epochs without a new best validation score.
  # window: stop when the score is worse than its mean over that many epochs, as in the GCN paper.
  rule: patience
  patience: 50
monitor: auto # the validation score to stop on: auto (usually the loss), main, or a metric's name
keep: best # the weights to test and save: those of the best epoch, or the last
clip_grad_norm: null # the largest gradient norm; null: no clipping
precision: fp32 # or bf16
accelerate: true # false: run the layers as plain PyTorch and PyG do
batch_size: null # graphs in a step, for a dataset of many graphs; null: 64
sampling: null # neighbour sampling; see trainer=minibatch
deterministic: false # true: DeepWalk and node2vec also repeat exactly, by using one CPU thread
tensorboard: false
checkpoint_seconds: 10 # the time between checkpoints
workers: null # CPU cores to use; null: all
