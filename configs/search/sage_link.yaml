space:
  model.dim: [32, 64, 128]
  model.lr: { low: 3.0e-4, high: 0.01, log: true }
