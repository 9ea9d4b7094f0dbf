# @package _global_
# hetero_link with a finer graph filter. Its run takes 9 kB for each item.
defaults:
  - override /model: hetero_link

model:
  path_rank: 200
  path_neighbours: 1000
