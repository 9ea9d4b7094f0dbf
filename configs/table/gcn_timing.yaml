title: "Kipf and Welling 2017, Figure 2: seconds per epoch, by the number of edges"
overrides:
  - experiment=gcn_paper
  - dataset=generated
  - dataset.classes=2
  - dataset.inside=0
  - task.train=0.999
  - task.val=0
  - trainer.epochs=20
metric: seconds_per_epoch
figure: log
x_label: edges
columns:
  "1000": { overrides: [dataset.nodes=500, dataset.edges=1000] }
  "10000": { overrides: [dataset.nodes=5000, dataset.edges=10000] }
  "100000": { overrides: [dataset.nodes=50000, dataset.edges=100000] }
  "1000000": { overrides: [dataset.nodes=500000, dataset.edges=1000000] }
  "10000000": { overrides: [dataset.nodes=5000000, dataset.edges=10000000] }
rows:
  GCN: {}
notes:
  - Random graphs of N nodes and 2N edges, with identity features. Times include preprocessing. The paper's times grow linearly.
