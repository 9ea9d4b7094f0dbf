space:
  model.ngrams: { low: 1, high: 4 }
  model.table_lr: { low: 0.2, high: 8.0, log: true }
  model.smoothing: { low: 0.2, high: 8.0, log: true }
  trainer.epochs: { low: 1, high: 6 }
