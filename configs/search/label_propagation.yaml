space:
  model.alpha: { low: 0.5, high: 0.999 }
  model.steps: { low: 5, high: 200, log: true }
