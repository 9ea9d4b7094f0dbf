# The learning rate rises to model.lr, and then falls.
_target_: torch.optim.lr_scheduler.OneCycleLR
pct_start: 0.3
interval: step
