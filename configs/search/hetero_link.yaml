space:
  model.dim: [16, 32, 64, 96]
  model.hidden_share: { low: 0.2, high: 0.7 }
  model.lr: { low: 2.0e-3, high: 0.03, log: true }
  model.weight_decay: { low: 1.0e-6, high: 1.0e-2, log: true }
