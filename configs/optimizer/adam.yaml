# A copy of this file may name any torch.optim class.
# The learning rate and the weight decay come from model.lr and model.weight_decay.
_target_: torch.optim.Adam
betas: [0.9, 0.999]
eps: 1.0e-8
