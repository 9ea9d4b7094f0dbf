_target_: embedlab.trainer.schedules.Cosine
final_lr: 1.0e-4
