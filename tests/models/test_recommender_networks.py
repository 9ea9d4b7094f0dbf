"""The recommenders' plain networks, and the short cuts around them."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import embedlab
from embedlab import UserError
from embedlab.runs import files
from support import ROOT, tastes

QUICK = {
    "lightgcn": ("model=lightgcn", "model.dim=8", "trainer.epochs=3"),
    "sage_link": ("model=sage_link", "model.dim=8", "trainer.epochs=2"),
    "hetero_link": ("model=hetero_link", "model.dim=8", "model.steps=5", "trainer.epochs=2"),
}
every_network = pytest.mark.parametrize("model", QUICK)
pyg_networks = pytest.mark.parametrize("model", ["lightgcn", "sage_link"])

SCRIPT = """
import sys, torch
from safetensors.torch import load_file
sys.modules["embedlab"] = None
from hetero_encoder import HeteroEncoder
from lightgcn_network import LightGCNNetwork
from sage_network import SageNetwork

x, rates = torch.load("graph.pt")
sage, lightgcn = SageNetwork(90, 120, 6, dim=8), LightGCNNetwork(90, 120, dim=8)
sage.load_state_dict(load_file("sage_link/weights.safetensors"))
lightgcn.load_state_dict(load_file("lightgcn/weights.safetensors"))
edges = rates + torch.tensor([[0], [90]])
vectors = {
    "sage_link": sage(x, rates, rates.flip(0)),
    "lightgcn": lightgcn(torch.cat([edges, edges.flip(0)], 1)),
}
torch.save({name: (users @ items.T).detach() for name, (users, items) in vectors.items()}, "out.pt")

mean = torch.full((120, 90), 1 / 90).to_sparse()
assert HeteroEncoder([90, 120], {1: 6}, [(0, 1)], dim=8)({1: x}, [mean], mean)[1].shape == (120, 8)
"""


def losses(run):
    return run.history[0]["history"]["loss"]


def test_copies_of_the_networks_give_a_runs_scores_without_embedlab(train):
    data = tastes()
    for name in ("hetero_encoder", "lightgcn_network", "sage_network"):
        shutil.copy(ROOT / f"src/embedlab/models/recommend/{name}.py", ".")
    runs = {
        model: train(*QUICK[model], "task.min_rating=null", f"output_dir={model}", data=data)
        for model in ("lightgcn", "sage_link")
    }
    torch.save((data["movie"].x, data["rates"].edge_index), "graph.pt")
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
    for model, scores in torch.load("out.pt").items():
        found = [answer["score"] for answer in runs[model].predict(7, items=range(120))]
        np.testing.assert_allclose(found, scores[7], atol=1e-4)


@every_network
def test_acceleration_changes_no_result_and_is_reported(model, train):
    data = tastes()
    data["user", "follows", "user"].edge_index = torch.stack([torch.arange(9), torch.arange(1, 10)])
    fast, plain = (
        train(*QUICK[model], "dataset.target=rates", f"trainer.accelerate={on}", data=data)
        for on in (True, False)
    )
    assert losses(fast) == pytest.approx(losses(plain), rel=1e-3)
    np.testing.assert_allclose(fast.embeddings, plain.embeddings, atol=2e-3)
    said = [(run.folder / files.SUMMARY).read_text() for run in (fast, plain)]
    what = {"lightgcn": "LGConv", "sage_link": "SAGEConv", "hetero_link": "sparse products"}[model]
    assert f"Accelerated: {what}" in said[0] and "Accelerated" not in said[1]


@pyg_networks
def test_the_training_graph_is_prepared_once(model, train, monkeypatch):
    from embedlab.accelerate.graphs import PreparedGraph

    prepare, calls, totals = PreparedGraph.scipy, [], []
    monkeypatch.setattr(PreparedGraph, "scipy", lambda *a: calls.append(1) or prepare(*a))
    for epochs in (1, 3):
        train(*QUICK[model], f"trainer.epochs={epochs}", data=tastes())
        totals.append(len(calls))
    assert totals[1] == 2 * totals[0] > 0


@pyg_networks
def test_a_new_user_gets_the_networks_scores_without_torch(model, train):
    run = train(*QUICK[model], data=tastes())
    history = run.training_data().history.tolil()
    history.resize(91, 120)
    history[90, [3, 9]] = 1
    users, items, *_ = run.model.factors(history.tocsr())
    found = [answer["score"] for answer in run.predict(liked=[3, 9], items=range(120))]
    np.testing.assert_allclose(found, items @ users([90])[0], atol=1e-5)

    code = "import embedlab as e, sys; e.load(sys.argv[1]).predict(liked=3); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code, run.folder], text=True)
    assert "torch" not in imported.split()

    files.write_arrays(run.folder / files.WEIGHTS, run.weights | {"items": np.ones((3, 8), "f")})
    with pytest.raises(UserError, match="do not fit"):
        embedlab.load(run.folder).predict(liked=3)


@every_network
def test_init_goes_on_from_a_runs_weights(model, train):
    first = train(*QUICK[model], data=tastes())
    frozen = train(*QUICK[model], f"init={first.folder}", "model.lr=1e-9", data=tastes())
    np.testing.assert_allclose(frozen.embeddings, first.embeddings, atol=1e-5)
    with pytest.raises(UserError, match="do not fit this model"):
        train(*QUICK[model], f"init={first.folder}", "model.dim=4", data=tastes())


@pytest.mark.parametrize("model", [*QUICK, "ease"])
def test_weights_of_format_1_still_load(model, train):
    shutil.unpack_archive(ROOT / "tests/released/format1.zip")
    run = embedlab.load(Path("finished", model))
    users, items, *_ = run.model.factors(run.training_data().history)
    stored = run.output("user_factors") @ run.output("item_factors").T
    found = (users(np.arange(len(run.users))) @ items.T).numpy()
    np.testing.assert_allclose(found, stored, atol=1e-4)
    if model != "ease":
        settings = f"config={run.folder / files.CONFIG}", f"init={run.folder}", "model.lr=1e-9"
        frozen = train(*settings, "output_dir=again")
        np.testing.assert_allclose(frozen.embeddings, run.embeddings, atol=1e-5)


def test_hetero_link_learns_from_sampled_batches(train):
    run = train(*QUICK["hetero_link"], "trainer=minibatch", data=tastes())
    baseline = run.metrics["baseline"]["test"]["ndcg@20"]["mean"]
    assert run.metrics["test"]["ndcg@20"]["mean"] > 2 * baseline
