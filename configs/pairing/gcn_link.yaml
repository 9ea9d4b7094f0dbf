# @package _global_
# As an encoder for links, the network needs more room than the paper's classifier, and no decay.
model:
  hidden: 64
  dropout: 0.3
  weight_decay: 0.0
trainer:
  monitor: dot_auc
  keep: best
  early_stopping:
    rule: patience
    patience: 50
