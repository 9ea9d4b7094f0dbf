title: model=auto, with no tuning, beside the best published figure
columns:
  Cora: { overrides: [dataset=cora, runs=3] }
  Citeseer: { overrides: [dataset=citeseer, runs=3] }
  Pubmed: { overrides: [dataset=pubmed, runs=3] }
  Photo: { overrides: [dataset=photo] }
  Computers: { overrides: [dataset=computers] }
  CS: { overrides: [dataset=cs] }
  Minesweeper: { overrides: [dataset=minesweeper], metric: auc }
  Tolokers: { overrides: [dataset=tolokers], metric: auc }
  Squirrel: { overrides: [dataset=squirrel, task.splits=5] }
rows:
  auto:
    overrides: [model=auto]
    published: [0.855, 0.754, 0.827, 0.9678, 0.9409, 0.9638, 0.9786, 0.8378, 0.4501]
notes:
  - Minesweeper and Tolokers are scored by AUC, and the others by accuracy.
  - The published figures are GCNII's, GRAND's, Luo et al.'s and Platonov et al.'s, each tuned for its graph.
