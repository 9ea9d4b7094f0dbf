# @package _global_
# The graph filter alone, with a low rank and few neighbours.
defaults:
  - override /model: graph_filter

model:
  rank: 31 # the sparse part adds one column, which makes 32
  neighbours: 100
  powers: { users: 0.3, items: 0.3, history: 0.2 }
