# @package _global_
# The last row of Kipf and Welling's Table 3: their network without the graph.
defaults: [gcn, _self_]

model:
  propagation: none
