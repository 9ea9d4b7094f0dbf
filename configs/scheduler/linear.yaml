# A copy of this file may name any torch.optim.lr_scheduler class. The trainer fills in the number of steps.
_target_: torch.optim.lr_scheduler.LinearLR
start_factor: 1.0
final_lr: 1.0e-4
interval: step # step: update the rate after each batch; epoch: after each epoch
