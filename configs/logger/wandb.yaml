_target_: embedlab.trainer.WandbLogger
project: embedlab
entity: null
mode: null # online or offline; null: use WANDB_MODE
tags: ${oc.select:tags,[]}
