title: "Kipf and Welling 2017, Table 1: the datasets"
columns:
  Citeseer: { overrides: [dataset=citeseer] }
  Cora: { overrides: [dataset=cora] }
  Pubmed: { overrides: [dataset=pubmed] }
rows:
  Nodes: { metric: nodes, published: [3327, 2708, 19717] }
  Edges:
    metric: edges
    published: [4732, 5429, 44338]
    cause: The paper counts the raw citation lists. We count distinct pairs of nodes, without self-loops.
  Classes: { metric: classes, published: [6, 7, 3] }
  Features: { metric: features, published: [3703, 1433, 500] }
  Label rate: { metric: label_rate, published: [0.036, 0.052, 0.003] }
notes:
  - "The paper's fourth dataset, NELL, is left out: we have no copy to test on."
