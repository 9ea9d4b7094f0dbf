"""Generated data, and short cuts to the parts that a config describes."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData

from embedlab.config import networks
from embedlab.config.build import constructor
from embedlab.config.compose import compose
from embedlab.config.parts import Parts, dataset_of, kind_of
from embedlab.contracts.task import Task
from embedlab.datasets.pyg_graphs import graph_from_data

ROOT = Path(__file__).parents[1]
EMBEDLAB = [sys.executable, "-m", "embedlab"]


def communities(nodes=240, classes=3, degree=4, seed=0):
    """Node i has class i % classes. Its edges and its bag of words both hint at that."""
    rng = np.random.default_rng(seed)
    y = np.arange(nodes) % classes
    sources = np.repeat(np.arange(nodes), degree)
    inside = rng.integers(nodes // classes, size=len(sources)) * classes + y[sources]
    outside = rng.integers(nodes, size=len(sources))
    targets = np.where(rng.random(len(sources)) < 0.93, inside, outside)
    x = rng.random((nodes, 90)) < np.where(np.arange(90) % classes == y[:, None], 0.25, 0.02)
    edge_index = torch.tensor(np.stack([sources, targets]))
    return Data(x=torch.tensor(x).float(), edge_index=edge_index, y=torch.tensor(y))


def measured(nodes=240, targets=1):
    """`communities`, with a target of about 1000 + 50 * class. A second is twice that."""
    data = communities(nodes)
    noise = torch.randn(nodes, targets, generator=torch.Generator().manual_seed(0))
    data.y = ((1000 + 50 * data.y[:, None] + noise) * torch.arange(1, targets + 1)).squeeze(1)
    return data


def molecules(size=90, seed=0):
    """Rings of atoms 6 and 7, and in every other graph one 8. That one's bonds are of kind 2."""
    rng, graphs = np.random.default_rng(seed), []
    for number in range(size):
        nodes = np.arange(rng.integers(4, 9))
        atoms, bonds = rng.integers(6, 8, len(nodes)), np.ones(len(nodes), int)
        if number % 2:
            atoms[0], bonds[[0, -1]] = 8, 2
        ring = np.stack([nodes, np.roll(nodes, -1)])
        arrays = {"x": atoms[:, None], "edge_index": ring, "edge_attr": bonds[:, None]}
        graphs.append(
            Data(**{k: torch.tensor(a) for k, a in arrays.items()}, y=torch.tensor([number % 2]))
        )
    return graphs


def tastes(users=90, items=120, seed=0):
    """User u mostly rates, and rates highly, the items i with i % 6 == u % 6."""
    rng = np.random.default_rng(seed)
    likes = np.arange(users)[:, None] % 6 == np.arange(items) % 6
    user, item = (rng.random(likes.shape) < np.where(likes, 0.7, 0.02)).nonzero()
    data = HeteroData()
    data["user"].num_nodes, data["movie"].x = users, torch.eye(6)[torch.arange(items) % 6]
    rates = data["user", "rates", "movie"]
    rates.edge_index = torch.tensor(np.stack([user, item]))
    rates.rating = torch.tensor(np.where(likes[user, item], 3.5, 1) + user % 2 + item % 2 / 2)
    rates.time = torch.tensor(rng.permutation(len(user)))
    return data


def slow(*values):
    """Parameters that only `make test-slow` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def reviews(size=400, classes=2, seed=0):
    """(text, label) pairs. Two of a text's eight words belong to its class."""
    rng = np.random.default_rng(seed)
    return [
        (
            " ".join(
                [
                    *(f"w{n}" for n in rng.integers(50, size=6)),
                    *(f"c{row % classes}x{n}" for n in rng.integers(5, size=2)),
                ]
            ),
            f"c{row % classes}",
        )
        for row in range(size)
    ]


def reviews_file(rows=None):
    path = Path("reviews.csv")
    path.write_text("text,label\n" + "".join(f"{x},{y}\n" for x, y in rows or reviews()), "utf-8")
    return ["dataset=texts", f"dataset.path={path}"]


def model_class(name):
    return networks.model_class(compose([f"model={name}"])["model"], trust=True)


WORD2VEC = "model.dim=16", "model.subsample=0", "model.min_count=1", "model.lr=0.1"
LINK_ONLY = "heuristic", "ncn"


@cache
def model_kind(name):
    return kind_of(model_class(name))


def as_graph(data, directed=False):
    return graph_from_data(data, directed, "data")


def load_dataset(name, *overrides, **keys):
    given = [f"dataset.{key}={value}" for key, value in keys.items()]
    config = compose([f"dataset={name}", *overrides, *given])
    return dataset_of(config, trust=True).load()


def splits_of(data, *overrides):
    return list(constructor(compose(overrides)["task"], "task", Task)().divide(data))


def build_model(split, *overrides, seed=0):
    torch.manual_seed(seed)
    config = compose(overrides)
    return Parts(config, trust=True).model_builder(split, config["trainer"]["accelerate"])()


def edges_of(graph):
    """{(source, target): weight}, by name."""
    entries = graph.adjacency.tocoo()
    return {
        (graph.names[source], graph.names[target]): float(weight)
        for source, target, weight in zip(entries.row, entries.col, entries.data, strict=True)
    }


def assert_same_result(first, second):
    assert first.metrics["test"] == second.metrics["test"]
    assert [seed["history"] for seed in first.history] == [s["history"] for s in second.history]
    assert first.weights.keys() == second.weights.keys()
    for name, array in first.weights.items():
        np.testing.assert_array_equal(array, second.weights[name])
