title: ml-latest-small, over five random 80/10/10 splits
overrides: [task.splits=5]
columns:
  AUC: { metric: auc }
  Recall@20: { metric: recall@20 }
  NDCG@20: { metric: ndcg@20 }
  Validation AUC: { metric: val.auc }
  RMSE: { metric: rmse, overrides: [task=rating] }
rows:
  Popularity: { overrides: [model=popularity], without: [RMSE] }
  EASE: { overrides: [model=ease], without: [RMSE] }
  LightGCN: { overrides: [model=lightgcn], without: [RMSE] }
  PyG's tutorial:
    overrides: [experiment=movielens_tutorial]
    without: [RMSE]
    published: [null, null, null, 0.93, null]
  graph_filter: { overrides: [model=graph_filter], without: [RMSE] }
  hetero_link, the learned part alone:
    overrides: [model=hetero_link, model.path_weight=0, model.als_share=0]
  hetero_link: { overrides: [model=hetero_link] }
  SVD: { quoted: true, published: [null, null, null, null, 0.874] }
  SVD++: { quoted: true, published: [null, null, null, null, 0.863] }
notes:
  - The published figures are second-hand.
