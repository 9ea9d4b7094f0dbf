space:
  model.hidden: [16, 32, 64, 128]
  model.dropout: { low: 0.0, high: 0.8 }
  model.lr: { low: 1.0e-3, high: 0.1, log: true }
  model.weight_decay: { low: 1.0e-6, high: 1.0e-2, log: true }
