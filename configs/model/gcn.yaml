# @package _global_
# Kipf and Welling 2017. For the authors' exact protocol, use experiment=gcn_paper.
defaults:
  - /model/parts/network
  - _self_

model:
  _target_: embedlab.models.GCN
  hidden: auto # auto: 16, as in the paper, for up to 8 classes; 64 for more classes, and for links
  layers: 2
  dropout: ${by_task:0.5,link:0.3} # 0.5, but 0.3 with task=link
  residual: false
  inner_dropout: true # false: dropout only before the first and the last layer
  propagation: renormalized # or chebyshev, first_order, single_parameter, first_order_term, none
  order: 2 # of the polynomial, with propagation=chebyshev
  decay_first_layer_only: true
  node_vectors: null
