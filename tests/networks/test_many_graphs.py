import gzip

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GINConv, global_add_pool

import embedlab
from defaults.planted import said, score
from embedlab import UserError
from embedlab.contracts.graphs import TrainingGraphs
from embedlab.datasets.many_graphs import graphs_from_pyg
from embedlab.networks.graph_batches import GraphBatches
from support import load_dataset, molecules, splits_of

GNN = (
    "model=gnn",
    "model.hidden=16",
    "model.dropout=0",
    "trainer.epochs=15",
    "trainer.batch_size=16",
)


class Pooled(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv, self.head = GINConv(nn.Linear(in_channels, 8)), nn.Linear(8, out_channels)

    def forward(self, x, edge_index, batch):
        return self.head(global_add_pool(self.conv(x, edge_index).relu(), batch))


class WithAtomEncoder(Pooled):
    def __init__(self, out_channels):
        super().__init__(8, out_channels)
        self.atoms = nn.Embedding(9, 8)

    def forward(self, data):
        return super().forward(self.atoms(data.x[:, 0]), data.edge_index, data.batch)


@pytest.fixture
def own(monkeypatch):
    def settings(network):
        monkeypatch.setattr("__main__.Own", network, raising=False)
        return "model=pyg", "model.class_name=__main__.Own", "model.lr=0.05", "trainer.epochs=20"

    return settings


@given(st.lists(st.integers(0, 11), min_size=1, max_size=6))
def test_a_batch_is_the_one_that_pyg_would_make(rows):
    graphs = molecules(12)
    for number, graph in enumerate(graphs):
        graph.y, graph.pos, graph.smiles = None, torch.rand(graph.num_nodes, 3), f"C{number}"
        graph.mass, graph.root_index = torch.tensor(number / 2), torch.tensor([1, 2])
    store = graphs_from_pyg(graphs, True, "data").store
    inputs = GraphBatches(TrainingGraphs(store, np.arange(12)), "none", keep_codes=True)
    ours = inputs.batch(np.array(rows), (), torch.device("cpu"))
    theirs = Batch.from_data_list([graphs[row] for row in rows])
    assert ours.smiles == theirs.smiles and set(ours.keys()) == {*theirs.keys(), "num_nodes"}
    for name in set(theirs.keys()) - {"smiles"}:
        assert torch.equal(ours[name], theirs[name])
    assert torch.equal(ours.to_data_list()[-1].edge_index, graphs[rows[-1]].edge_index)


@pytest.mark.parametrize("kept", ["x", "edge_attr"])
def test_the_gnn_learns_from_categorical_atoms_or_bonds(kept, train):
    graphs = molecules()
    for graph in graphs:
        graph.num_nodes = graph.num_nodes
        graph["edge_attr" if kept == "x" else "x"] = None
    assert score(train(*GNN, data=graphs)) == 1


def test_degrees_stand_in_for_features(train):
    def shape(is_star):
        ends = torch.arange(1, 6)
        return Data(
            edge_index=torch.stack([ends, 0 * ends if is_star else ends - 1]),
            y=int(is_star),
            num_nodes=6,
        )

    run = train(
        *GNN, "model.conv=none", "model.use_degree=false", data=[shape(n % 2) for n in range(60)]
    )
    assert score(run) == 1


@pytest.mark.parametrize("network", [Pooled, WithAtomEncoder])
def test_a_users_network_is_accelerated_to_the_same_result(network, own, train):
    fast, plain = (
        train(*own(network), f"trainer.accelerate={on}", data=molecules())
        for on in ("true", "false")
    )
    assert score(fast) == 1 and "Accelerated: GINConv" in said(fast)
    np.testing.assert_allclose(
        fast.output("probabilities"), plain.output("probabilities"), atol=1e-3
    )
    assert fast.embeddings.shape == (90, 8) and fast.similar("1", 1)[0]["name"] in fast.names[1::2]
    assert fast.predict(data=molecules()) == fast.predict()


def test_a_network_for_nodes_is_averaged_and_transforms_apply_to_each_graph(train):
    constant = "dataset.transforms=[{_target_: torch_geometric.transforms.Constant}]"
    run = train("model=gcn", constant, "trainer.epochs=2", data=molecules())
    assert run.details["sizes"]["in_channels"] == 3 + 1 and "their mean" in said(run)
    assert run.export("csv").exists() and embedlab.write_report(run.folder).exists()


def test_blank_targets_are_skipped(train):
    graphs = molecules()
    for number, graph in enumerate(graphs):
        graph.y = torch.tensor([[number % 2, 1 - number % 2 if number % 3 else np.nan, 0]])
    run = train(*GNN, "task.train=0.6", "task.val=0.2", data=graphs)
    assert score(run, "auc") == score(run, "ap") == 1
    (split,) = splits_of(graphs_from_pyg(graphs, False, "data"))
    logits, targets = torch.tensor([[1.0, 99, -1]]), torch.tensor([[1, torch.nan, 0]])
    assert split.loss(logits, targets) == pytest.approx(np.log1p(np.exp(-1)))


def tables_of(graphs):
    edges, nodes = [], []
    for number, graph in enumerate(graphs):
        bonds = zip(graph.edge_index.T.tolist(), graph.edge_attr[:, 0].tolist(), strict=True)
        edges += [(f"m{number}", u, v, "-="[bond - 1] + "bond") for (u, v), bond in bonds]
        nodes += [
            (f"m{number}", at, "CNO"[atom - 6]) for at, atom in enumerate(graph.x[:, 0].tolist())
        ]
    return {
        "edges": pd.DataFrame(edges, columns=["graph", "source", "target", "bond"]),
        "features": pd.DataFrame(nodes, columns=["graph", "node", "element"]),
        "labels": pd.DataFrame(
            [(f"m{n}", "ny"[g.y.item()]) for n, g in enumerate(graphs)], columns=["graph", "toxic"]
        ),
    }


def test_the_users_own_tables_train_and_are_predicted_on(train):
    tables = tables_of(molecules())
    run = train(*GNN, "dataset=graphs", data=tables)
    shuffled = {
        name: table.sample(frac=1, random_state=0).iloc[:, ::-1] for name, table in tables.items()
    }
    assert score(run) == 1 and run.predict(data=shuffled) == run.predict()
    new = run.predict(data=tables_of(molecules(2, seed=1)[1:]))  # it lacks some of the categories
    assert [(answer["input"], answer["label"]) for answer in new] == [("m0", "y")]


def test_a_graphs_target_is_no_feature_and_an_atoms_label_is(train):
    tables = tables_of(molecules(20))
    tables["labels"]["toxic"] = np.arange(20) / 2
    tables["edges"] = tables["edges"].merge(tables["labels"])
    nodes = tables["features"].merge(tables["labels"].rename(columns={"toxic": "copy"}))
    tables["features"] = nodes.assign(y=nodes.node / 2).rename(columns={"element": "label"})
    run = train(*GNN, "dataset=graphs", "task=regress", "trainer.epochs=1", data=tables)
    used = {key: [c["name"] for c in found] for key, found in run.stored_names["columns"].items()}
    assert used == {"edge_attr": ["bond"], "x": ["y", "label"]}


def test_tu_agrees_with_pygs_reader(write, tmp_path):
    from torch_geometric.io import read_tu_data

    parts = {
        "A": "1, 2\n2, 1\n3, 5\n4, 5\n5, 3\n5, 4\n",
        "graph_indicator": "1\n1\n2\n2\n2\n",
        "graph_labels": "-1\n1\n",
        "node_labels": "1\n3\n1\n1\n2\n",
        "node_attributes": "0.5, 1\n2, 3\n4, 5\n6, 7\n8, 9\n",
        "edge_labels": "0\n0\n1\n2\n1\n2\n",
    }
    for part, content in parts.items():
        write(content, f"own/T_{part}.txt")
    graphs, (theirs, *_) = load_dataset("tu", path="own"), read_tu_data(str(tmp_path / "own"), "T")
    for name in ("x", "edge_index", "edge_attr"):
        np.testing.assert_array_equal(graphs.store.attributes[name].values, theirs[name])
    assert graphs.classes == ["-1", "1"]


def test_ogbs_node_layout_and_its_blank_labels(write):
    def folder(name, **parts):
        for part, content in ({"train": "0\n", "valid": "1\n", "test": "2\n"} | parts).items():
            place = "split/time" if part in ("train", "valid", "test") else "raw"
            write(
                gzip.compress(content.encode()), f"{name}/{place}/{part.replace('_', '-')}.csv.gz"
            )
        return load_dataset("ogb", path=name)

    edges = {
        "edge": "0,1\n1,2\n",
        "num_edge_list": "2\n",
        "num_node_list": "3\n",
        "edge_feat": "1\n2\n",
    }
    graph = folder("nodes", **edges, node_feat="1.5\n2\n3\n", node_label="4\n0\n4\n")
    assert (graph.edges, graph.classes, graph.partition.test.tolist()) == (2, ["0", "4"], [2])
    assert graph.attributes.edge_attr.flatten().tolist() == [1, 2, 1, 2]
    sizes = {"num_edge_list": "1\n1\n0\n", "num_node_list": "2\n2\n1\n"}
    graphs = folder("graphs", edge="0,1\n0,1\n", **sizes, graph_label=",1\n0,\n0,0\n")
    np.testing.assert_array_equal(graphs.values, [[np.nan, 1], [0, np.nan], [0, 0]])
    assert graphs.has_binary_tasks and graphs.store.attributes["edge_index"].offsets.tolist() == [
        0,
        2,
        4,
        4,
    ]


@pytest.mark.parametrize(
    ("dataset", "name", "part", "counts"),
    [
        ("tu", "MUTAG", "tu", (188, 3371, 7442)),
        ("ogb", "ogbg-molesol", "ogb", (1128, 14_991, 30_856)),
    ],
)
def test_real_collections(dataset, name, part, counts, real_data):
    real_data(part)
    store = load_dataset(dataset, f"dataset.name={name}").store
    assert (len(store), store.sizes.sum(), store.attributes["edge_index"].offsets[-1]) == counts


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"edge_index": torch.tensor([[0], [9]]), "edge_attr": torch.ones(1, 1).long()},
            "node that it lacks",
        ),
        ({"x": None, "num_nodes": 9}, "Graph 3 has no x"),
        ({"y": torch.zeros(5)}, "target of a whole graph"),
    ],
)
def test_a_faulty_graph_is_named(change, message, train):
    graphs = molecules(6)
    for name, value in change.items():
        graphs[3][name] = value
    with pytest.raises(UserError, match=message):
        train(*GNN, data=graphs)
