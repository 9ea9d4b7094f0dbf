defaults:
  - _self_
  - trainer: default
  - optimizer: adam
  - scheduler: constant
  - dataset: cora
  - task: classify
  - model: gcn # brings its usual dataset, task and trainer settings
  - optional pairing: ${model}_${task} # settings for a model on a task that is not its usual one
  - experiment: null

seed: 0
runs: 1 # trains seeds seed .. seed + runs - 1
output_dir: null # null: a new folder under outputs/
