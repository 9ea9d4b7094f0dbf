space:
  model.steps: { low: 1, high: 8 }
  model.weight_decay: { low: 1.0e-7, high: 1.0e-3, log: true }
