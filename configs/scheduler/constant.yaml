_target_: embedlab.trainer.schedules.Constant
