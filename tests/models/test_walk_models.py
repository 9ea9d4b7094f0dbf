import math

import numpy as np
import pytest
import torch
from torch_geometric.nn import Node2Vec

from embedlab import UserError
from support import as_graph, build_model, communities, slow, splits_of


@pytest.mark.parametrize("model", ["deepwalk", "node2vec_pyg"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_dead_ends_train_and_isolated_nodes_keep_a_zero_row(model, device, train, write, capsys):
    path = write("source,target,weight\na,b,1\nb,sink,1\nalone,a,0\nloop,loop,1\n")
    data = "dataset=edges", f"dataset.path={path}", "dataset.directed=true"
    more = ["model.subsample=0"] * (model == "deepwalk")
    run = train(f"model={model}", f"trainer.device={device}", *data, *more)
    assert "2 isolated nodes" in capsys.readouterr().err
    trained = dict(zip(run.names, run.embeddings.any(1), strict=True))
    assert trained == {"a": True, "alone": False, "b": True, "loop": False, "sink": True}
    assert {answer["name"] for answer in run.similar("a")} == {"b", "sink"}
    with pytest.raises(UserError, match="untrained"):
        run.similar("alone")


def test_the_loss_is_a_mean_over_pairs_and_falls(train):
    frozen = train("model=deepwalk", "model.lr=1e-12", "dataset=lesmis", "model.negatives=3")
    (loss,) = frozen.history[0]["history"]["loss"]
    assert 3.8 * math.log(2) < loss <= 4 * math.log(2)  # a few negatives are the node itself
    run = train("model=deepwalk", "trainer.epochs=3", "model.dim=20", data=communities())
    first, second, third = run.history[0]["history"]["loss"]
    assert first > second > third > 0 and run.embeddings.shape == (240, 20)


def test_the_corpus_starts_equally_often_from_every_node():
    (split,) = splits_of(as_graph(communities()), "task=probe")
    corpus = build_model(split, "model=deepwalk").corpus
    for size in (7, 240, 5000):
        batches = list(corpus.batches(size))
        assert [batch.number for batch in batches] == list(range(0, 2400, size))
        assert (np.bincount(np.concatenate([batch.starts for batch in batches])) == 10).all()


def test_node2vec_pyg_keeps_pygs_loss_and_drops_padding():
    data = communities()
    data.edge_index = torch.tensor([[1, 2], [2, 3]])
    (split,) = splits_of(as_graph(data, directed=True), "task=probe")
    model = build_model(split, "model=node2vec_pyg")
    assert isinstance(model, Node2Vec) and type(model).loss is Node2Vec.loss
    assert sorted(model.pos_sample(torch.tensor([1])).tolist()) == [[1, 2], [1, 3], [2, 3]]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_large_table_gets_sparse_gradients_and_learns_from_them(device, train):
    small_batches = "model.batch_size=8", "model.walk_length=4", "model.window=2"
    settings = "model=node2vec_pyg", *small_batches, "model.walks_per_node=4", "model.dim=16"
    (split,) = splits_of(as_graph(communities()), "task=probe")
    assert build_model(split, *settings).sparse_gradients
    run = train(*settings, "model.lr=0.05", f"trainer.device={device}", data=communities())
    assert run.metrics["test"]["accuracy"]["mean"] > 0.7


def test_a_small_graph_gets_good_vectors_by_default(train):
    run = train("model=deepwalk", "dataset=lesmis", "trainer.deterministic=true")
    students = {"Enjolras", "Combeferre", "Bossuet", "Joly", "Bahorel", "Feuilly", "Grantaire"}
    assert len(students & {answer["name"] for answer in run.similar("Courfeyrac", 8)}) >= 5


@pytest.mark.parametrize("model", ["deepwalk", slow("node2vec_pyg")])
def test_reaches_the_published_accuracy_on_cora(model, real_data, train):
    real_data("cora")
    run = train(f"model={model}", "dataset=cora", "trainer.deterministic=true")
    assert run.metrics["test"]["accuracy"]["mean"] >= 0.672


@pytest.mark.slow
def test_the_tutorial_recipe_finds_related_articles(real_data, train):
    real_data("seealsology")
    run = train("experiment=wikipedia_deepwalk", "trainer.epochs=20")
    assert "machine vision glossary" in [a["name"] for a in run.similar("computer vision", 15)]
