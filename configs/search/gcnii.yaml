space:
  model.layers: [8, 16, 32, 64]
  model.alpha: { low: 0.05, high: 0.5 }
  model.lam: { low: 0.3, high: 1.5 }
  model.dropout: { low: 0.0, high: 0.8 }
