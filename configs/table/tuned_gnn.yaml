title: "Luo et al. 2024: tuned classic GNNs"
overrides: [experiment=tuned_gnn, model.conv=gcn, model.hidden=64, model.dropout=0.5]
columns:
  Computers: { overrides: [dataset=computers, runs=3, model.residual=false] }
  Photo: { overrides: [dataset=photo, runs=3] }
  CS: { overrides: [dataset=cs, runs=3, model.weight_decay=5e-4, trainer.epochs=1500] }
  Minesweeper:
    metric: auc
    overrides:
      [dataset=minesweeper, task.splits=3, model.norm=batch, model.feature_scaling=none,
       model.dropout=0.2, model.lr=0.01, model.weight_decay=0, trainer.epochs=2000,
       trainer.monitor=auc]
  Squirrel:
    overrides:
      [dataset=squirrel, task.splits=10, model.norm=batch, model.feature_scaling=none,
       model.lr=0.01, model.weight_decay=5e-4, trainer.epochs=500]
rows:
  GCN*:
    cells:
      Computers: [model.layers=3, model.hidden=512]
      Photo: [model.layers=6, model.hidden=256]
      CS: [model.layers=2, model.hidden=512, model.dropout=0.3]
      Minesweeper: [model.layers=12]
      Squirrel: [model.layers=4, model.hidden=256, model.dropout=0.7]
    published: [0.9399, 0.9610, 0.9617, 0.9786, 0.4501]
  SAGE*:
    overrides: # GCNConv and GATConv add the paper's self-loops themselves
      - model.conv=sage
      - "dataset.transforms=[{_target_:torch_geometric.transforms.AddRemainingSelfLoops}]"
    cells:
      Computers: [model.layers=4, model.dropout=0.3]
      Photo: [model.layers=6, model.dropout=0.2]
      CS: [model.layers=2, model.hidden=512]
      Minesweeper: [model.layers=15]
      Squirrel: [model.layers=3, model.hidden=256, model.dropout=0.7]
    published: [0.9325, 0.9678, 0.9638, 0.9777, 0.4078]
  GAT*:
    overrides: [model.conv=gat]
    cells:
      Computers: [model.layers=2]
      Photo: [model.layers=3]
      CS: [model.layers=1, model.hidden=256, model.dropout=0.3]
      Minesweeper: [model.layers=15]
      Squirrel: [model.layers=7, model.hidden=512, model.lr=0.005]
    published: [0.9409, 0.9660, 0.9621, 0.9773, 0.4173]
notes:
  - Minesweeper is scored by AUC, and the others by accuracy.
