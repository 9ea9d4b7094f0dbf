# @package _global_
# Compares these candidates on validation, and trains the best one as an ordinary run.
# The slowest come first, so that the cores finish together. See docs/auto.md for the keys.
model:
  _target_: embedlab.studies.Race
  candidates:
    deepwalk:
      overrides: [model=deepwalk, task=probe]
      tasks: [classify]
      when: [no_features, one_label, transductive]
    deep:
      overrides:
        [model=gnn, model.conv=sage, model.layers=12, model.hidden=32, model.norm=batch,
         model.residual=false, model.dropout=0.1, model.lr=0.03, trainer.epochs=800]
      tasks: [classify, regress]
      when: [many_labels]
      trial_epochs: 100
    grand: &grand
      overrides:
        [model=grand, model.hidden=64, model.samples=2, model.input_dropout=0,
         model.temperature=0.3, model.lr=0.03, trainer.epochs=600]
      tasks: [classify]
      when: [few_labels, one_label]
      trial_epochs: 300
    grand_by_column:
      <<: *grand
      overrides:
        [model=grand, model.steps=5, model.samples=2, model.input_dropout=0,
         model.hidden_dropout=0.8, model.temperature=0.2, model.lr=0.03,
         model.feature_scaling=columns, trainer.epochs=600, trainer.monitor=main]
      when: [few_labels, one_label, features]
    residual: &gnn
      overrides: [model=gnn, model.layers=4, model.norm=batch, model.dropout=0.3, trainer.epochs=300]
      tasks: [classify, regress]
      when: [one_graph]
      trial_epochs: 80
    smooth:
      <<: *gnn
      overrides:
        [model=gnn, model.layers=4, model.norm=batch, model.residual=false, model.dropout=0.7,
         model.feature_scaling=columns]
    shallow:
      <<: *gnn
      overrides: [model=gnn]
    plain:
      <<: *gnn
      overrides: [model=gnn, model.residual=false, model.dropout=0.3, trainer.epochs=300]
    appnp:
      overrides: [model=appnp]
      tasks: [classify, regress]
      when: [one_graph]
      trial_epochs: 100
    no_graph:
      <<: *gnn
      overrides: [model=gnn, model.conv=none, model.residual=false, model.use_degree=false]
      when: [features]
    label_propagation:
      overrides: [model=label_propagation]
      tasks: [classify]
      when: [transductive, one_graph]

    gin_sum: &pooled
      overrides:
        [model=gnn, model.conv=gin, model.layers=4, model.norm=batch, model.residual=false,
         model.dropout=0, model.pool=sum, model.lr=0.003, trainer.epochs=80]
      tasks: [classify, regress]
      when: [many_graphs]
      trial_epochs: 20
    gcn_mean:
      <<: *pooled
      overrides:
        [model=gnn, model.layers=3, model.norm=batch, model.dropout=0.2, model.use_size=true,
         model.lr=0.005, trainer.epochs=80]
    no_edges:
      <<: *pooled
      overrides:
        [model=gnn, model.conv=none, model.residual=false, model.dropout=0.2, model.pool=sum,
         model.use_degree=false, trainer.epochs=80]

    ncn:
      overrides: [model=ncn, model.hidden=128]
      tasks: [link]
      trial_epochs: 30
    ncn_narrow:
      overrides: [model=ncn, model.hidden=32, model.input_dropout=0.5]
      tasks: [link]
      trial_epochs: 30
    autoencoder: { overrides: [model=gcn], tasks: [link] }
    resource_allocation: { overrides: [model=heuristic], tasks: [link] }
    adamic_adar: { overrides: [model=heuristic, model.method=adamic_adar], tasks: [link] }
    common_neighbours: { overrides: [model=heuristic, model.method=common_neighbours], tasks: [link] }
    degree_product: { overrides: [model=heuristic, model.method=degree_product], tasks: [link] }

trainer:
  epochs: null # give a number to limit the epochs of every candidate
