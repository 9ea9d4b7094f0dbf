# @package _global_
# How a plain network is trained. Every other key under `model` goes to its constructor.
model:
  lr: 0.01
  weight_decay: ${by_task:auto,link:0.0} # auto: 5e-4 up to 140 training labels, and less with more
  conv_decay: null # another decay for the MessagePassing layers; auto is 20 times the above
  decay_first_layer_only: false
  feature_scaling: auto # auto: each column by its kind; or rows, columns, none
  edge_scaling: mean # divide edge weights by their geometric mean, to cancel their unit; or none
  node_vectors: auto # without features, the size of a learned x; null: an identity matrix
  link_decoder: null # on task=link; null: dot products; ncn: an MLP that sees common neighbours
