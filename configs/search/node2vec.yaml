space:
  model.p: [0.25, 0.5, 1.0, 2.0, 4.0]
  model.q: [0.25, 0.5, 1.0, 2.0, 4.0]
  model.window: { low: 2, high: 10 }
  model.walks_per_node: [5, 10, 20]
