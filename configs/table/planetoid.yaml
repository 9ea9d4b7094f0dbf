title: Later models on the public Planetoid split
overrides: [runs=10]
columns:
  Cora: { overrides: [dataset=cora] }
  Citeseer: { overrides: [dataset=citeseer] }
  Pubmed: { overrides: [dataset=pubmed] }
rows:
  SGC:
    overrides: [model=sgc]
    cells:
      Citeseer: [model.weight_decay=2.35e-5]
      Pubmed: [model.weight_decay=7.4e-5]
    published: [0.810, 0.719, 0.789]
  GAT:
    overrides: [model=gat]
    cells:
      Pubmed: [model.output_heads=8, model.lr=0.01, model.weight_decay=1e-3]
    published: [0.830, 0.725, 0.790]
  APPNP:
    overrides: [model=appnp]
    published: [0.833, 0.718, 0.801]
  GCNII:
    overrides: [model=gcnii]
    cells:
      Citeseer: [model.layers=32, model.hidden=256, model.lam=0.6, model.dropout=0.7]
      Pubmed: [model.layers=16, model.hidden=256, model.lam=0.4, model.dropout=0.5, model.conv_decay=5e-4]
    published: [0.855, 0.734, 0.803]
  GRAND:
    overrides: [model=grand]
    cells:
      Citeseer:
        - model.steps=2
        - model.samples=2
        - model.temperature=0.3
        - model.consistency=0.7
        - model.input_dropout=0
        - model.hidden_dropout=0.2
      Pubmed:
        - model.steps=5
        - model.temperature=0.2
        - model.input_dropout=0.6
        - model.hidden_dropout=0.8
        - model.lr=0.2
        - model.batch_norm=true
    published: [0.854, 0.754, 0.827]
notes:
  - Our GAT applies dropout to the transformed features before it computes attention, and the authors' code does so afterwards.
  - The figures for GAT and GRAND are second-hand, and APPNP's are from PyG's benchmark.
