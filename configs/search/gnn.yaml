space:
  model.conv: [gcn, sage, gat]
  model.layers: { low: 1, high: 6 }
  model.hidden: [32, 64, 128]
  model.norm: [layer, batch]
  model.residual: [true, false]
  model.dropout: { low: 0.0, high: 0.8 }
  model.lr: { low: 1.0e-3, high: 0.03, log: true }
