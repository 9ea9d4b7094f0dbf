"""Data with a known answer, and short ways to read a run."""

import numpy as np
import pandas as pd
import torch

from support import WORD2VEC, communities, reviews

# Smaller and shorter than the defaults, to take a fraction of a second.
SHORT = {
    **{m: ["trainer.epochs=40"] for m in ("appnp", "gat", "gcn", "gnn", "mlp", "pyg", "sgc")},
    "node2vec_pyg": ["model.dim=16", "model.walks_per_node=2", "model.lr=0.05"],
    "gcnii": ["model.layers=2", "trainer.epochs=40"],
    "grand": ["model.steps=2", "model.samples=2", "trainer.epochs=40"],
    "hetero_link": ["model.steps=8", "model.dim=16"],
    "sage_link": ["model.lr=0.01", "trainer.epochs=30", "model.supervision=0.5"],
    "word2vec": WORD2VEC,
    "lightgcn": ["trainer.epochs=6"],
}


def score(run, metric=None, part="test"):
    """By default, the main one."""
    scores = run.metrics[part]
    return scores[metric or next(iter(scores))]["mean"]


def beats_baseline(run):
    return not any("no better than the baseline" in line for line in run.metrics["warnings"])


def said(run):
    return (run.folder / "summary.txt").read_text("utf-8")


def with_masks(data, train, val):
    """The first `train` nodes train, the next `val` validate, and the rest are tested."""
    part = torch.bucketize(
        torch.arange(data.num_nodes), torch.tensor([train, train + val]), right=True
    )
    data.train_mask, data.val_mask, data.test_mask = (part == number for number in range(3))
    return data


def uneven_classes(nodes=500):
    """One node in five has class 1."""
    data = communities(nodes, classes=5)
    data.y = (data.y == 0).long()
    return data


def graph_tables(nodes=300):
    """`communities` as a user's tables, with edge weights, a year column and a given split."""
    data, rng = communities(nodes), np.random.default_rng(0)
    names = np.array([f"n{node}" for node in range(nodes)])
    sources, targets = names[np.unique(data.edge_index.sort(0).values.numpy(), axis=1)]
    weights = rng.integers(1, 5, len(sources))
    split = np.repeat(["train", "val", "test"], [nodes * 4 // 10, nodes // 5, nodes * 4 // 10])
    features = pd.DataFrame(data.x.numpy(), columns=[f"word{n}" for n in range(90)])
    features.insert(0, "node", names)
    return {
        "edges": pd.DataFrame({"source": sources, "target": targets, "weight": weights}),
        "labels": pd.DataFrame({"node": names, "label": [f"c{y}" for y in data.y], "split": split}),
        "features": features.assign(year=rng.integers(1990, 2021, nodes)),
    }


def text_table(size=600):
    split = np.repeat(["train", "val", "test"], [size // 2, size // 6, size // 3])
    return pd.DataFrame(reviews(size), columns=["text", "label"]).assign(split=split)
