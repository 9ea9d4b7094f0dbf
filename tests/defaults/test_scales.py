"""Features, edge weights and the amount of decay, on data unlike the papers'."""

import numpy as np
import pytest
import torch

import embedlab
from defaults.planted import said, score, with_masks
from support import communities


def with_column(data, values):
    data.x = torch.cat([data.x, torch.as_tensor(values).float()[:, None]], dim=1)
    return data


def years(size):
    return np.random.default_rng(0).integers(1990, 2021, size)


@pytest.mark.parametrize(
    "column",
    [
        years(300),
        years(300) * (np.arange(300) % 7 < 2),
        years(300) * (np.arange(300) % 7 < 5),
        np.full(300, 2020),
        -1e6 * np.random.default_rng(0).lognormal(0, 2, 300),
    ],
    ids=["year", "mostly missing", "partly missing", "constant", "debts"],
)
def test_a_measurement_does_not_drown_the_words(column, train):
    data = with_column(with_masks(communities(300), 120, 60), column)
    assert score(train("model=mlp", "trainer.epochs=60", data=data)) > 0.95


def test_words_do_not_drown_a_measurement(train):
    data = with_masks(communities(300), 120, 60)
    data.x = data.x[torch.randperm(300, generator=torch.Generator().manual_seed(0))]
    assert score(train("model=mlp", data=with_column(data, 1990 + 10 * (data.y == 0)))) > 0.6


def test_cora_with_a_year_column(real_data, train):
    real_data("cora")
    data = with_column(embedlab.load_data("dataset=cora"), years(2708))
    assert score(train("task.train=0.8", "task.splits=3", data=data)) > 0.87


def test_one_huge_weight_does_not_hide_the_other_edges(train):
    data = with_masks(communities(300), 120, 60)
    del data.x
    data.edge_weight = torch.ones(data.num_edges).index_fill(0, torch.tensor(0), 1e12)
    assert score(train("trainer.epochs=60", data=data)) > 0.95


def test_thousands_of_labels_get_less_decay_and_rare_classes_are_predicted(train):
    data = communities(3000, classes=30)
    data.y = (data.y - 18).clamp_min(0)  # one class of 19 thirtieths, and eleven of one each
    del data.x
    run = train(data=data)
    assert "model.weight_decay=auto is 2.9e-05" in said(run)
    assert len({answer["label"] for answer in run.predict()}) == 12
    assert score(run, "macro_f1") > 0.95


@pytest.mark.parametrize("network", ["model=gcn", "model=pyg model.class_name=GraphSAGE"])
@pytest.mark.slow
def test_lastfm_is_classified_as_well_as_by_label_propagation(network, real_data, train):
    folder = real_data("samples/lastfm_asia")
    data = (
        "dataset=edges",
        f"dataset.path={folder}/edges.csv",
        f"dataset.labels={folder}/target.csv",
    )
    run, propagation = train(*network.split(), *data), train("model=label_propagation", *data)
    assert score(run, "macro_f1") >= score(propagation, "macro_f1")


@pytest.mark.parametrize("model", ["deepwalk", "node2vec_pyg"])
def test_short_directed_walks_train_every_node_fully(model, train):
    """Every edge leads from the first half of the nodes to the second, and there a walk ends."""
    data = with_masks(communities(120, degree=20), 36, 0)
    sources, targets = data.edge_index
    data.edge_index = data.edge_index[:, (sources % 2 == 0) & (targets % 2 == 1)]
    small = "model.dim=16", "trainer.deterministic=true"
    small += ("model.walks_per_node=2",) * (model == "node2vec_pyg")
    run = train(f"model={model}", "dataset.directed=true", *small, data=data)
    assert run.embeddings.any(1).all() and "model.walks_per_node is raised" in said(run)
    assert score(run) > 0.9


@pytest.mark.slow
def test_directed_cora_is_learned_in_one_epoch(real_data, train):
    data = "dataset=edges", f"dataset.path={real_data('samples/cora-linqs.zip')}"
    run = train("model=deepwalk", *data, "dataset.directed=true", "task.splits=3")
    assert run.embeddings.any(1).all() and score(run) > 0.7
