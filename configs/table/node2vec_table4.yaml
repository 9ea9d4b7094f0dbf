title: "Grover and Leskovec 2016, Table 4: link AUC"
overrides: [task=link, task.keep_connected=true, task.train=0.5, task.val=0, runs=10]
columns:
  Facebook, node2vec: { overrides: [dataset=facebook, model=node2vec, model.p=4, model.q=0.25] }
  PPI, node2vec: { overrides: [dataset=ppi, model=node2vec, model.p=0.25, model.q=4] }
  Facebook, DeepWalk: { overrides: [dataset=facebook, model=deepwalk] }
  PPI, DeepWalk: { overrides: [dataset=ppi, model=deepwalk] }
rows:
  Average:
    metric: auc_average
    published: [0.7266, 0.7543, 0.7238, 0.6923]
  Hadamard:
    metric: auc
    cause: "On PPI, this score falls as the vectors fit the training edges more closely. Fitting the classifier to held-out edges gains only a point."
    published: [0.968, 0.7719, 0.968, 0.7441]
  Hadamard, window of 2:
    overrides: [model.window=2]
    metric: auc
    without: ["Facebook, node2vec", "Facebook, DeepWalk"]
    published: [null, 0.7719, null, 0.7441]
  Weighted-L1:
    metric: auc_l1
    published: [0.9602, 0.6292, 0.9574, 0.6026]
  Weighted-L2:
    metric: auc_l2
    published: [0.9606, 0.6236, 0.9584, 0.6118]
notes:
  - The paper's window is 10. A window of 2 was chosen on validation edges, and departs from the paper.
  - The paper leaves p, q and the classifier's training pairs open. We chose p and q on validation edges, and fit the classifier to training edges and as many non-edges.
  - Negative samples are shared within a window.
