space:
  model.l2: { low: 10.0, high: 3000.0, log: true }
