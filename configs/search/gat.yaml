space:
  model.heads: [4, 8]
  model.hidden: [8, 16]
  model.dropout: { low: 0.0, high: 0.8 }
  model.lr: { low: 1.0e-3, high: 0.1, log: true }
  model.weight_decay: { low: 1.0e-6, high: 1.0e-2, log: true }
