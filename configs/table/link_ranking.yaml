title: Ranking links
overrides: [task=link]
metric: hits@100
columns:
  HeaRT's Citeseer, MRR: { overrides: [dataset=heart_citeseer], metric: mrr }
  Cora, Hits@100:
    overrides: [dataset=cora, task.train=0.7, task.splits=3, task.main_metric=hits@100]
  Citeseer, Hits@100:
    overrides: [dataset=citeseer, task.train=0.7, task.splits=3, task.main_metric=hits@100]
  Pubmed, Hits@100:
    overrides: [dataset=pubmed, task.train=0.7, task.splits=3, task.main_metric=hits@100]
rows:
  Common neighbours:
    overrides: [model=heuristic, model.method=common_neighbours]
    published: [0.0842, 0.3392, 0.2979, 0.2313]
  Adamic-Adar:
    overrides: [model=heuristic, model.method=adamic_adar]
    cause: &more_edges Fewer than 100 non-edges have a common neighbour, so on one graph all three heuristics find the same edges. The published figures differ, so were not measured that way.
    published: [0.1082, 0.3985, 0.3519, 0.2738]
  Resource allocation:
    overrides: [model=heuristic, model.method=resource_allocation]
    cause: *more_edges
    published: [0.1084, 0.4107, 0.3356, 0.2703]
  GAE: { quoted: true, published: [0.2525, 0.8817, 0.9240, 0.8009] }
  BUDDY: { quoted: true, published: [0.2284, 0.8800, 0.9293, 0.7410] }
  NCN:
    overrides: [model=ncn]
    cells:
      HeaRT's Citeseer, MRR:
        [runs=2, model.alpha=0.7, model.input_dropout=0.3, scheduler=constant, trainer.epochs=100]
    cause: We tuned less than its authors did. On Pubmed, its best epochs lie near the end, so it may need more.
    published: [0.2865, 0.8905, 0.9156, 0.7905]
notes:
  - Hits@100 is on random 70/10/20 splits, among as many random non-edges. Models see only the training edges, also when they are tested.
  - Our NCN has its defaults, which were chosen on Cora's validation edges, and on HeaRT the settings that were best on its own. The published one is tuned for each graph.
  - The published figures for HeaRT are second-hand.
