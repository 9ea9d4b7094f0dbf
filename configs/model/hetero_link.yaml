# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: link
  - override /scheduler: linear

model:
  _target_: embedlab.models.HeteroLink
  dim: ${by_task:64,rating:16} # 64, but 16 with task=rating
  raters: 8 # how many of an item's users send it messages
  init: ${by_task:0.1,rating:0.03} # the standard deviation of the initial embeddings
  hidden_share: ${by_task:0.5,rating:0.4} # the share of a user's edges that a step hides and predicts
  batch_size: 128 # users in a step
  steps: 100 # an epoch has at least this many
  temperature: 0.22 # this and the next three are for task=link
  negatives: 1500 # items in the sampled softmax
  session_window: 3 # if there are times, a user's ratings up to this many places apart are related
  session_weight: 1.5
  # With task=link, the scores of model=graph_filter are added. Its file explains these four.
  path_rank: auto
  path_neighbours: 200
  path_ridge: auto
  path_powers: auto
  path_weight: auto # how much they count; auto: chosen on validation; 0: left out
  # With task=rating, the prediction is averaged with that of Bayesian alternating least squares.
  als_rank: 20 # the most factors; small data gets fewer
  als_share: auto # from 0 to 1; auto: chosen on validation
  lr: ${by_task:0.015,rating:0.003}
  weight_decay: ${by_task:1.0e-5,rating:2.0e-3}

trainer:
  epochs: ${by_task:4,rating:100}
  early_stopping: { patience: 4 } # so task=rating trains until validation stops improving
