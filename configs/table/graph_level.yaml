title: Tasks on whole graphs
columns:
  NCI1:
    overrides: [dataset=tu, dataset.name=NCI1, task.split=folds, task.splits=10]
  PROTEINS:
    overrides:
      [dataset=tu, dataset.name=PROTEINS, dataset.attributes=false, task.split=folds, task.splits=10]
  ogbg-molbace, AUC:
    overrides: [dataset=ogb, dataset.name=ogbg-molbace, task.main_metric=auc, runs=5]
    metric: auc
  ogbg-molesol, RMSE:
    overrides: [dataset=ogb, dataset.name=ogbg-molesol, task=regress, runs=5]
    metric: rmse
rows:
  GIN: { quoted: true, published: [0.800, 0.733, 0.7297, 1.173] }
  GCN: { quoted: true, published: [null, null, 0.7915, 1.114] }
  No structure: { quoted: true, published: [0.698, 0.758, null, null] }
  auto:
    overrides: [model=auto]
    each_split: true
    published: [0.800, 0.733, 0.7915, 1.114]
notes:
  - NCI1 and PROTEINS are accuracies over ten stratified folds. Settings and epochs are chosen inside each fold's training part, as in Errica et al. 2020, whose GIN is in brackets.
  - The molecules have OGB's scaffold splits, and its GCN is in brackets. Those figures are second-hand.
