space:
  model.layers: { low: 1, high: 4 }
  model.l2: { low: 1.0e-5, high: 1.0e-2, log: true }
  model.lr: { low: 1.0e-3, high: 0.1, log: true }
