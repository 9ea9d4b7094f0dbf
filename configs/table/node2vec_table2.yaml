title: "Grover and Leskovec 2016, Table 2: Macro-F1 with half the nodes labelled"
overrides: [runs=10]
metric: macro_f1
columns:
  BlogCatalog: { overrides: [dataset=blogcatalog] }
  PPI: { overrides: [dataset=ppi] }
  Wikipedia: { overrides: [dataset=wikipedia_pos, model.subsample=0] }
rows:
  DeepWalk:
    overrides: [model=deepwalk]
    published: [0.2110, 0.1768, 0.1274]
  node2vec:
    overrides: [model=node2vec]
    cells:
      BlogCatalog: [model.p=0.25, model.q=0.25]
      PPI: [model.p=4, model.q=1]
      Wikipedia: [model.p=4, model.q=0.5]
    cause: "On BlogCatalog, PecanPy also gets 24 at these p and q. On Wikipedia, no setting with the paper's window came near: more walks, another rate and ignoring the weights do not help."
    published: [0.2581, 0.1791, 0.1552]
  node2vec, window of 1:
    overrides: [model=node2vec, model.p=4, model.q=0.5, model.window=1]
    without: [BlogCatalog, PPI]
    published: [null, null, 0.1552]
notes:
  - The paper's window is 10. A window of 1 was chosen on validation nodes, and departs from the paper.
  - On Wikipedia we turn subsampling off, which was better on validation. The paper does not mention it.
  - Negative samples are shared within a window.
