_target_: embedlab.trainer.optimizers.SGD
momentum: 0.0
