title: "Perozzi et al. 2014, Table 2: BlogCatalog, by the share of labelled nodes"
overrides: [experiment=blogcatalog_deepwalk, task.splits=10, task.val=0]
columns:
  10%: { overrides: [task.train=0.1] }
  20%: { overrides: [task.train=0.2] }
  30%: { overrides: [task.train=0.3] }
  40%: { overrides: [task.train=0.4] }
  50%: { overrides: [task.train=0.5] }
  60%: { overrides: [task.train=0.6] }
  70%: { overrides: [task.train=0.7] }
  80%: { overrides: [task.train=0.8] }
  90%: { overrides: [task.train=0.9] }
rows:
  Micro-F1:
    metric: micro_f1
    published: [0.360, 0.382, 0.396, 0.403, 0.410, 0.413, 0.415, 0.415, 0.420]
  Macro-F1:
    metric: macro_f1
    published: [0.213, 0.238, 0.253, 0.263, 0.273, 0.276, 0.279, 0.282, 0.289]
notes:
  - The paper uses hierarchical softmax. We use negative sampling, with five negatives that are shared within a window.
  - Each run is another random split of the labelled nodes, on the same vectors.
