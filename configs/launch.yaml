# Internal. Hydra's launchers start a study's jobs with this config, in which a job is only a number.
# See embedlab.studies.launch.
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
