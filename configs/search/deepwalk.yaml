space:
  model.window: { low: 2, high: 10 }
  model.walks_per_node: [5, 10, 20]
  model.dim: [32, 64, 128]
  model.lr: { low: 0.01, high: 0.06, log: true }
