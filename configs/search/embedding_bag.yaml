space:
  model.ngrams: { low: 1, high: 4 }
  model.table_lr: { low: 0.03, high: 1.0, log: true }
  model.smoothing: { low: 0.2, high: 8.0, log: true }
  model.ratio_power: { low: 0.0, high: 1.5 }
  model.idf_power: { low: 0.0, high: 1.5 }
