from importlib.util import find_spec

import numpy as np
import pytest
import torch
from torch_geometric.nn import GCNConv, GraphNorm, PairNorm, SAGEConv
from torch_geometric.utils import degree

from embedlab import UserError, limits
from embedlab.accelerate.graphs import Operator, PreparedGraph
from embedlab.contracts.model import Plan, Sampling
from embedlab.networks import exact, features
from embedlab.networks.depth import depth_of
from support import (
    as_graph,
    assert_same_result,
    build_model,
    communities,
    edges_of,
    load_dataset,
    measured,
    splits_of,
    tastes,
)

needs_extra = pytest.mark.skipif(not find_spec("torch_sparse"), reason="needs the sparse extra")
SAMPLED = "trainer=minibatch", "trainer.sampling.batch_size=64", "trainer.epochs=1"
SAGE = "model=pyg model.class_name=GraphSAGE"
CPU = torch.device("cpu")


class Pooling(torch.nn.Module):
    """GraphNorm makes each node depend on all others."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv, self.norm = GCNConv(in_channels, out_channels), GraphNorm(out_channels)

    def forward(self, x, edge_index):
        return self.norm(self.conv(x, edge_index))


class Counting(torch.nn.Module):
    """Its answer is a multiple of the degree that it counts by itself."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv = SAGEConv(in_channels, out_channels)

    def forward(self, x, edge_index):
        return self.conv(x, edge_index) * degree(edge_index[1], len(x))[:, None]


class ByHand(torch.nn.Module):
    """Three hops, with no MessagePassing layer to count."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.lin = torch.nn.Linear(in_channels, out_channels)

    def forward(self, x, edge_index):
        x = self.lin(x)
        for _ in range(3):
            x = x.index_add(0, edge_index[1], x[edge_index[0]])
        return x


class PoolingByHand(ByHand):
    def forward(self, x, edge_index):
        return PairNorm()(super().forward(x, edge_index))


class Embedded(torch.nn.Module):
    def __init__(self, num_nodes, out_channels):
        super().__init__()
        self.vectors = torch.nn.Embedding(num_nodes, out_channels)

    def forward(self, n_id, adj):
        return adj @ (adj @ (adj @ self.vectors(n_id)))


@pytest.fixture(autouse=True)
def own_networks(monkeypatch):
    for network in (Pooling, Counting, ByHand, PoolingByHand, Embedded):
        monkeypatch.setattr(f"support.{network.__name__}", network, raising=False)


def model_of(settings, directed=False, weighted=True):
    data = communities()
    if weighted:
        data.edge_weight = torch.rand(data.num_edges, generator=torch.manual_seed(0)) + 0.1
    return build_model(splits_of(as_graph(data, directed))[0], *settings.split()).eval()


def start(model, fanout, **more):
    model.start(Plan(1, None, sampling=Sampling(50, fanout, **more)))
    return model.eval()


def test_without_the_extra_pygs_sampler_gives_the_install_command(train, monkeypatch):
    monkeypatch.setattr("embedlab.trainer.loop.find_spec", lambda name: None)
    with pytest.raises(UserError, match="--no-build-isolation torch-scatter torch-sparse"):
        train("trainer=minibatch", "trainer.sampling.sampler=pyg")


@pytest.mark.parametrize(
    "model",
    [
        "model=gcn",
        "model=gat",
        SAGE,
        "model=gcn task.inductive=true",
        pytest.param("model=gcn trainer.sampling.sampler=pyg", marks=needs_extra),
    ],
)
def test_node_classifiers_learn_and_repeat(model, train):
    first, second = (train(*model.split(), *SAMPLED, data=communities()) for _ in "ab")
    assert first.metrics["test"]["accuracy"]["mean"] > 0.8
    assert_same_result(first, second)


@pytest.mark.parametrize("model", ["model=gcn task=link", "model=ncn model.hidden=32"])
def test_links_are_learned(model, train):
    run = train(*model.split(), *SAMPLED[::2], data=communities(degree=8))
    assert run.metrics["test"]["auc"]["mean"] > 0.7


def test_a_link_decoder_is_not_shown_the_edges_that_it_predicts():
    (split,) = splits_of(as_graph(communities()), "task=link")
    model = start(build_model(split, "model=ncn"), [-1])
    data, pairs, is_edge = next(iter(model.batches(0).items))
    targets = {frozenset(pair) for pair in pairs.ends[is_edge].tolist()}
    assert targets and not targets & set(map(frozenset, data.edge_index.T.tolist()))
    ends = pairs.ends.ravel()
    assert torch.equal(data.full_degree[ends], degree(data.edge_index[1], data.num_nodes)[ends])


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        "model=gcn",
        "model=gcn model.propagation=chebyshev model.order=1",
        "model=gcn model.propagation=first_order_term",
        "model=gnn model.conv=gin",
        "model=gnn model.conv=gat",
        f"{SAGE} +model.aggr=max",
        "model=appnp model.steps=2",
        "model=grand model.steps=2",
    ],
)
@torch.no_grad()
def test_all_neighbours_and_layerwise_scoring_give_the_full_computation(
    model, directed, monkeypatch
):
    name, model = model, model_of(model, directed)
    expected, hidden = model.logits(), model.embeddings()
    monkeypatch.setattr(exact, "CHUNK", 100)
    start(model, [-1, -1])
    torch.testing.assert_close(model.logits(torch.arange(240)), expected)
    start(model, [1, 1])
    torch.testing.assert_close(model.logits(), expected)
    torch.testing.assert_close(model.embeddings(), hidden)
    assert ("layer by layer" in model.details()["scoring"]) == ("grand" not in name)


@torch.no_grad()
def test_a_network_that_pools_its_nodes_is_scored_at_once_or_on_samples(monkeypatch):
    model = model_of("model=pyg model.class_name=support.Pooling", weighted=False)
    expected = model.logits()
    monkeypatch.setattr(exact, "CHUNK", 100)
    torch.testing.assert_close(start(model, [2]).logits(), expected)
    assert "at once" in model.details()["scoring"]
    monkeypatch.setattr(
        limits, "shortage", lambda size, what, *_: "no room" if "one call" in what else None
    )
    assert start(model, [2]).logits().shape == expected.shape
    assert "sampled" in model.details()["scoring"]
    with pytest.raises(UserError, match="cannot be scored layer by layer"):
        start(model, [2], scoring="exact").logits()


@torch.no_grad()
def test_without_room_for_its_tables_a_trained_network_is_still_scored(monkeypatch):
    model = start(model_of("model=gcn"), [2])
    monkeypatch.setattr(exact, "CHUNK", 100)
    monkeypatch.setattr(limits, "_tightest", lambda: (20_000, "this test has"))
    assert model.logits().shape == (240, 3) and "sampled" in model.details()["scoring"]


@pytest.mark.parametrize("operator", [("sum", None), ("gcn", 1)])
def test_sampled_edges_stand_for_all_edges(operator):
    model = start(model_of("model=gcn", weighted=False), [2, 2])
    loader, seeds = model.minibatches.loader(model.inputs), torch.arange(240)
    operator = Operator(operator[0], (240, 240), operator[1])
    subgraphs = (loader.graph.subgraph(loader.around(seeds, key)) for key in range(200))
    mean = sum(subgraph.edges[False].scipy(operator) for subgraph in subgraphs) / 200
    whole = PreparedGraph(model.inputs.structure.edge_index, None).scipy(operator)
    assert abs(mean - whole).sum() < 0.12 * whole.sum()


def test_stored_values_are_exact_unless_that_is_clearly_worse(train):
    settings = "task=regress", *SAMPLED, "trainer.sampling.fanout=[2]", "model.lr=0.03"
    run = train("model=gcn", *settings, data=measured())
    assert run.metrics["test"]["r2"]["mean"] > 0.7 and "exact" in run.details["scoring"]
    run = train("model=pyg", "model.class_name=support.Counting", *settings, data=measured())
    assert "sampled" in run.details["scoring"] and "all of them" in run.metrics["warnings"][-1]


@pytest.mark.parametrize(
    ("model", "hops"),
    [
        ("model=gcn model.layers=3", 3),
        ("model=mlp", 0),
        ("model=sgc model.steps=4", 4),
        ("model=grand", 8),
        ("model=gcnii model.layers=20", 20),
        ("model=pyg model.class_name=support.ByHand", 3),
        ("model=pyg model.class_name=support.Pooling", 1),
        ("model=pyg model.class_name=support.PoolingByHand", 3),
        ("model=pyg model.class_name=support.Embedded", 3),
        ("model=gcn model.layers=3 trainer.accelerate=false", 3),
    ],
)
def test_the_depth_is_measured(model, hops):
    assert depth_of(model_of(model).runner, CPU) == (hops, 0)


@pytest.mark.parametrize("directed", [False, True])
@torch.no_grad()
def test_messages_against_the_edges_get_samples_the_other_way_round(directed):
    model = model_of("model=pyg +model.flow=target_to_source", directed)
    expected = model.logits()
    torch.testing.assert_close(start(model, [-1]).logits(torch.arange(9)), expected[:9])


@torch.no_grad()
def test_a_short_fanout_is_extended_and_a_deep_network_refused():
    model = model_of("model=gcn model.layers=3")
    expected = model.logits()
    torch.testing.assert_close(start(model, [-1]).logits(torch.arange(9)), expected[:9])
    with pytest.raises(UserError, match="over 10 hops"):
        start(model_of("model=appnp"), [15, 10])


def test_a_full_batch_that_cannot_fit_gives_the_command(train, monkeypatch):
    monkeypatch.setattr("embedlab.networks.node_model.shortage", lambda *_: "Too large.")
    with pytest.raises(UserError, match=r"embedlab train .* dataset=karate trainer=minibatch$"):
        train("model=gcn", "dataset=karate")
    with pytest.raises(UserError) as refusal:
        train("model=gcnii", "dataset=karate")
    assert "minibatch" not in str(refusal.value)


@pytest.mark.parametrize("edges", ["edges.npy", "edges.csv"])
def test_features_stay_on_disk(edges, train, monkeypatch):
    data = communities()
    x = (data.x + torch.randn(240, 90, generator=torch.manual_seed(0)) / 9).half()
    np.save("x.npy", x), np.save("y.npy", data.y), np.save("edges.npy", data.edge_index)
    np.savetxt("edges.csv", data.edge_index.T, "%d", ",")
    files = f"dataset.path={edges}", "dataset.features=x.npy", "dataset.labels=y.npy"
    monkeypatch.setattr(exact, "CHUNK", 100)
    monkeypatch.setattr(features, "_MOST_FITTED_ROWS", 200)
    monkeypatch.setattr(features, "_MOST_FITTED_VALUES", 0)
    data.x = x.float()
    in_memory = train(*SAMPLED, data=data)
    monkeypatch.setattr("embedlab.networks.inputs.GraphInputs.features", None)  # the whole table
    run = train("dataset=edges", *files, "dataset.mmap=true", *SAMPLED)
    assert run.metrics["test"]["accuracy"]["mean"] > 0.8
    assert_same_result(run, in_memory)
    graph = load_dataset("edges", *files, mmap="true")
    assert isinstance(graph.features.base, np.memmap) and graph.features.dtype == np.float16


@pytest.mark.parametrize(
    "settings", ["model=gcn", "model=gat", "model=gnn", SAGE, "model=gcn task=link", "model=ncn"]
)
def test_a_sampled_step_stays_on_its_device_and_reads_nothing_back(settings):
    """On torch's meta device, either mistake is an error, as it would be or stall on a GPU."""
    data = communities()
    data.x, data.edge_weight = data.x + 1, torch.rand(data.num_edges) + 1
    task = ["task=link"] * ("link" in settings or "ncn" in settings)
    (split,) = splits_of(as_graph(data), *task)
    model = start(build_model(split, *settings.split()).to("meta"), [3, 3]).train()
    labels = torch.zeros(60, dtype=torch.int64, device="meta")
    batches = model.batches(0) if task else model.load(torch.arange(60), labels)
    model.loss(*next(iter(batches.items))).backward()
    assert all(p.grad.is_meta for p in model.parameters() if p.grad is not None)


@pytest.mark.gpu
@pytest.mark.parametrize("model", ["gcn", "gat", "pyg model.class_name=GraphSAGE", "hetero_link"])
def test_sampled_steps_learn_without_waiting_for_the_gpu(model, train, steps_must_not_wait):
    data, metric = (tastes(), "auc") if model == "hetero_link" else (communities(), "accuracy")
    run = train(
        *f"model={model}".split(), *SAMPLED, "trainer.epochs=6", "trainer.device=cuda", data=data
    )
    assert steps_must_not_wait.checked and run.metrics["test"][metric]["mean"] > 0.8


@pytest.mark.gpu
@pytest.mark.parametrize("model", ["model=gcn", "model=gat"])
@torch.no_grad()
def test_layerwise_scoring_on_a_gpu(model, monkeypatch):
    model = model_of(model)
    expected = model.logits()
    monkeypatch.setattr(exact, "CHUNK", 100)
    found = start(model.cuda(), [1, 1]).logits().cpu()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


def test_the_recommender_learns(train):
    run = train(
        "model=hetero_link", "trainer=minibatch", "trainer.sampling.batch_size=128", data=tastes()
    )
    assert run.metrics["test"]["auc"]["mean"] > 0.85
    with pytest.raises(UserError, match="Leave it out"):
        train("model=ease", *SAMPLED, data=tastes())


@pytest.mark.parametrize("kind", ["torch", pytest.param("SparseTensor", marks=needs_extra)])
def test_a_sparse_adjacency_is_accepted(kind):
    data = communities()
    expected = as_graph(data, directed=True)
    data.adj_t = torch.tensor(expected.adjacency.T.toarray()).to_sparse()
    if kind == "SparseTensor":
        from torch_sparse import SparseTensor

        data.adj_t = SparseTensor.from_torch_sparse_coo_tensor(data.adj_t)
    del data.edge_index
    assert edges_of(as_graph(data, directed=True)) == edges_of(expected)
