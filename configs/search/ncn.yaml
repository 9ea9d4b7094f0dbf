space:
  model.alpha: { low: 0.2, high: 0.9 }
  model.input_dropout: { low: 0.0, high: 0.8 }
  model.dropout: { low: 0.0, high: 0.5 }
  model.lr: { low: 1.0e-3, high: 0.03, log: true }
