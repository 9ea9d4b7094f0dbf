space:
  model.steps: { low: 2, high: 10 }
  model.temperature: { low: 0.1, high: 0.8 }
  model.consistency: { low: 0.3, high: 1.5 }
