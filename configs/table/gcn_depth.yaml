title: "Kipf and Welling 2017, appendix B: accuracy by depth"
overrides:
  - experiment=gcn_paper
  - model.inner_dropout=false
  - task.split=folds
  - task.splits=5
  - task.val=0
  - trainer.epochs=400
  - trainer.early_stopping=null
figure: linear
x_label: layers
columns:
  "1": { overrides: [model.layers=1] }
  "2": { overrides: [model.layers=2] }
  "3": { overrides: [model.layers=3] }
  "4": { overrides: [model.layers=4] }
  "5": { overrides: [model.layers=5] }
  "6": { overrides: [model.layers=6] }
  "7": { overrides: [model.layers=7] }
  "8": { overrides: [model.layers=8] }
  "9": { overrides: [model.layers=9] }
  "10": { overrides: [model.layers=10] }
rows:
  Citeseer: { overrides: [dataset=citeseer] }
  Citeseer, residual: { overrides: [dataset=citeseer, model.residual=true] }
  Cora: { overrides: [dataset=cora] }
  Cora, residual: { overrides: [dataset=cora, model.residual=true] }
  Pubmed: { overrides: [dataset=pubmed] }
  Pubmed, residual: { overrides: [dataset=pubmed, model.residual=true] }
notes:
  - The paper has a figure and no numbers. In it, two or three layers are best, and past seven only the residual model trains well.
  - We do not see that collapse. With one layer, weight decay applies to all of the weights; without decay, Cora gets about 84.
