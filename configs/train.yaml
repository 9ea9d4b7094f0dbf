defaults:
  - _self_
  - trainer: default
  - optimizer: adam
  - scheduler: constant
  - logger: none
  - dataset: cora
  - task: classify
  - model: gcn # a model's file may change the dataset, the task and the trainer settings
  - experiment: null

seed: 0
runs: 1 # how many times to train, with the seeds seed, seed + 1, ...
init: null # a run folder; training starts from its weights
output_dir: null # null: a new folder under outputs/
dataset:
  transforms: [] # PyG transforms, each as {_target_: CLASS, ...}
  features: null # a run folder, whose vectors become the features; with dataset=edges, also a file
  text: null # give `names` to add the words of the nodes' names, or the items' titles, as features
  text_encoder: null # a sentence-transformers model for text features, in place of TF-IDF
  # For task=link on any graph: files of the edges to hold out, and of the non-edges to rank them against.
  val_pairs: null
  test_pairs: null
  val_non_edges: null
  test_non_edges: null
