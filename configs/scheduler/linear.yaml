_target_: embedlab.trainer.schedules.Linear
final_lr: 1.0e-4
