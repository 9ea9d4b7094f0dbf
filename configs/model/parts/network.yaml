# @package _global_
# The training settings that every network has. Other keys under `model` go to its constructor.
model:
  lr: 0.01
  weight_decay: ${by_task:auto,link:0.0} # auto: 5e-4 up to 140 training labels, and less with more
  conv_decay: null # a separate weight decay for MessagePassing layers; auto: 20 times weight_decay
  decay_first_layer_only: false # true: weight decay on the first layer alone, as in the GCN paper
  feature_scaling: auto # rows (normalise each), columns (standardise each), none, or auto
  edge_scaling: mean # mean: divide edge weights by their geometric mean; none: keep them
  node_vectors: auto # if nodes have no features: learn a vector of this size for each; null: one-hot
  link_decoder: null # how task=link scores a pair; null: dot product; ncn: an MLP on common neighbours
