# What Hydra's launchers see of a study: jobs that are numbers. See embedlab.studies.launch.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

job: null
hydra:
  output_subdir: null
  job:
    name: embedlab
    chdir: false
