defaults:
  - _self_
  - trainer: default
  - optimizer: adam
  - scheduler: constant
  - logger: none
  - dataset: cora
  - task: classify
  - model: gcn # brings its usual dataset, task and trainer settings
  - experiment: null

seed: 0
runs: 1 # trains seeds seed .. seed + runs - 1
init: null # a run whose weights to start from
output_dir: null # null: a new folder under outputs/
dataset:
  transforms: [] # PyG transforms of a graph, each as {_target_: CLASS, ...}
  features: null # a run, whose vectors replace a graph's features; for your own files, a table too
  text: null # names: the nodes' names, or the items' titles, are features too
  text_encoder: null # a sentence-transformers model for text features, in place of TF-IDF
  # For task=link on any graph: files of the pairs to hold out, and of non-edges to rank them among.
  val_pairs: null
  test_pairs: null
  val_non_edges: null
  test_non_edges: null
