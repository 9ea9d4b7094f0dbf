# The rate and the weight decay belong to the model: model.lr, model.weight_decay.
_target_: embedlab.trainer.optimizers.Adam
betas: [0.9, 0.999]
eps: 1.0e-8
decoupled: false
