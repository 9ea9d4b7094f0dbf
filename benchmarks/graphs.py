"""Graphs in the form that peers take, and generated ones with planted structure."""

import numpy as np
import torch
from torch_geometric.data import Data

import embedlab


def planetoid(name: str) -> Data:
    """With row-normalised features."""
    data = embedlab.load_data(f"dataset={name}")
    data.x /= data.x.sum(1, keepdim=True).clamp_min(1e-12)
    return data


def planted_edges(nodes: int, edges: int, classes: int, inside: float = 0.8) -> np.ndarray:
    """[2, edges] with skewed degrees. Node `i` and most neighbours have class `i % classes`."""
    rng = np.random.default_rng(0)
    sources = rng.integers(nodes, size=edges)
    targets = (rng.random(edges) ** 2 * (nodes - classes)).astype(np.int64)
    targets += np.where(rng.random(edges) < inside, (sources - targets) % classes, 0)
    return np.stack([sources, targets])


def planted(nodes: int, edges: int, features: int, classes: int = 10) -> Data:
    """Dense features that hint at the class, and a 50/25/25 split."""
    from torch_geometric.utils import remove_self_loops, to_undirected

    generator = torch.Generator().manual_seed(0)
    y = torch.arange(nodes) % classes
    x = torch.randn(nodes, features, generator=generator)
    x += torch.randn(classes, features, generator=generator)[y] / features**0.5
    edge_index = torch.from_numpy(planted_edges(nodes, edges, classes, inside=0.6))
    part = torch.randint(4, (nodes,), generator=generator)
    masks = {"train_mask": part < 2, "val_mask": part == 2, "test_mask": part == 3}
    return Data(x=x, edge_index=to_undirected(remove_self_loops(edge_index)[0]), y=y, **masks)
