# Sampled neighbourhoods instead of the whole graph. It needs the `sparse` extra: make sparse.
defaults: [default, _self_]
epochs: 10
sampling:
  batch_size: 1024 # nodes, or edges for the link predictor
  fanout: [15, 10] # neighbours to sample at each hop
