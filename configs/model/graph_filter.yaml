# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: link
  - override /optimizer: none

model:
  _target_: embedlab.models.GraphFilter
  rank: auto # of the low-rank part; auto: 96, or full for up to 1,000 users or items
  neighbours: 200 # how many other items each item keeps a weight for, in the sparse part
  ridge: auto # higher is smoother; auto: chosen on validation
  # Three exponents, such as {users: 0.3, items: 0.3, history: 0.2}. Each edge is divided by
  # degree(user) ** users and by degree(item) ** items. A higher `history` lowers the weight of the
  # popular items that a user has, and favours popular candidates. auto: chosen on validation.
  powers: auto

trainer:
  epochs: 1
