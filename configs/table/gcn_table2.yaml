title: "Kipf and Welling 2017, Table 2: accuracy"
columns:
  Citeseer: { overrides: [dataset=citeseer] }
  Cora: { overrides: [dataset=cora] }
  Pubmed: { overrides: [dataset=pubmed] }
rows:
  ManiReg: { quoted: true, published: [0.601, 0.595, 0.707] }
  SemiEmb: { quoted: true, published: [0.596, 0.590, 0.711] }
  Label propagation:
    overrides: [model=label_propagation]
    cells:
      Citeseer: [model.alpha=0.99, model.steps=200]
      Pubmed: [model.alpha=0.99]
    published: [0.453, 0.680, 0.630]
  DeepWalk:
    overrides: [model=deepwalk, runs=10]
    published: [0.432, 0.672, 0.653]
  ICA: { quoted: true, published: [0.691, 0.751, 0.739] }
  Planetoid: { quoted: true, published: [0.647, 0.757, 0.772] }
  GCN:
    overrides: [experiment=gcn_paper, runs=100]
    published: [0.703, 0.815, 0.790]
  Random splits, GCN:
    overrides: [experiment=gcn_paper, task.split=random, task.splits=10, runs=10]
    published: [0.679, 0.801, 0.789]
notes:
  - "The paper's fourth dataset, NELL, is left out: we have no copy to test on."
  - The paper gives no settings for label propagation and DeepWalk. Label propagation's were chosen on validation, and DeepWalk has our defaults.
  - Our DeepWalk shares negative samples within a window.
