# @package _global_
# hetero_link with the degree powers and the rank that ChebyCF's authors published for Gowalla.
defaults:
  - override /model: hetero_link
  - override /dataset: gowalla

model:
  path_rank: 512
  path_neighbours: 1000
  path_powers: { users: 0.5, items: 0.5, history: 0.4 }
