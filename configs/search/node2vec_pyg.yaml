space:
  model.p: [0.25, 0.5, 1.0, 2.0, 4.0]
  model.q: [0.25, 0.5, 1.0, 2.0, 4.0]
  model.lr: { low: 1.0e-3, high: 0.1, log: true }
