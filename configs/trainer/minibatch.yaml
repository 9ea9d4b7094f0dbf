# Train on sampled neighbourhoods instead of the whole graph. See docs/large_graphs.md.
defaults: [default, _self_]
epochs: 10
sampling:
  batch_size: 1024 # training nodes in a step, or edges for task=link; over all processes
  fanout: [15, 10] # PyG's num_neighbors: neighbours to sample at each hop; -1: all
  min_steps: 20 # with few training nodes, a network's epoch repeats them to have this many steps
  sampler: numba # or pyg: PyG's own, which needs torch-sparse or pyg-lib
  scoring: auto # final scores: exact (all neighbours), sampled, or auto: exact where that works
