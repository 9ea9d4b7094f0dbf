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
  # Such as {users: 0.3, items: 0.3, history: 0.2}. An edge is divided by the first two powers of
  # its user's and its item's degree. The third takes weight from the popular items in a user's
  # history, and gives it to popular candidates. auto: one of two sets, chosen on validation.
  powers: auto

trainer:
  epochs: 1
