space:
  model.window: { low: 2, high: 15 }
  model.negatives: [5, 11, 17]
  model.subsample: { low: 1.0e-5, high: 1.0e-3, log: true }
  model.lr: { low: 0.01, high: 0.1, log: true }
