"""Mini-batches from PyG's neighbour loaders, which need the `sparse` extra."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from embedlab.contracts.model import Batches, Sampling

warnings.filterwarnings("ignore", "Using 'NeighborSampler' without a 'pyg-lib'")


class Neighbourhood(NamedTuple):
    """The first `seeds` of `nodes` are the batch. `incoming[i, j]` is a sampled edge j to i."""

    nodes: np.ndarray
    seeds: int
    positions: torch.Tensor  # of the seeds, among the nodes that were asked for
    incoming: csr_array


class NodeSampler:
    def __init__(self, incoming: csr_array, sampling: Sampling) -> None:
        from torch_geometric.data import Data
        from torch_geometric.sampler import NeighborSampler

        self.weights, self.sampling = incoming.data, sampling
        edges = incoming.tocoo()  # sorted by target, as the sampler wants
        edge_index = torch.from_numpy(np.stack([edges.col, edges.row], dtype=np.int64))
        data = Data(edge_index=edge_index, num_nodes=incoming.shape[0])
        self.sampler = NeighborSampler(data, sampling.fanout, is_sorted=True)
        self.data = Data(num_nodes=incoming.shape[0])  # our own arrays hold the rest

    def batches(self, nodes: torch.Tensor, shuffle: bool) -> Batches:
        from torch_geometric.loader import NeighborLoader

        loader = NeighborLoader(
            self.data,
            self.sampling.fanout,
            nodes.cpu(),
            neighbor_sampler=self.sampler,
            batch_size=self.sampling.batch_size,
            shuffle=shuffle,
        )
        # The loader would go on to gather attributes. Only what it sampled is needed.
        loader.filter_fn = self._neighbourhood
        return Batches(([batch] for batch in loader), len(loader))

    def _neighbourhood(self, sampled: Any) -> Neighbourhood:
        positions, size = sampled.metadata[0], len(sampled.node)
        entries = self.weights[sampled.edge.numpy()], (sampled.col.numpy(), sampled.row.numpy())
        return Neighbourhood(
            sampled.node.numpy(), len(positions), positions, csr_array(entries, (size, size))
        )


def link_batches(history: csr_array, sampling: Sampling) -> Batches:
    """Batches of edges to predict: their users, a sample of those users' other edges, and them."""
    from torch_geometric.data import HeteroData
    from torch_geometric.loader import LinkNeighborLoader

    edges, data, rated_by = history.tocoo(), HeteroData(), ("item", "rated_by", "user")
    data["user"].num_nodes, data["item"].num_nodes = history.shape
    data[rated_by].edge_index = torch.from_numpy(np.stack([edges.col, edges.row], dtype=np.int64))
    loader = LinkNeighborLoader(
        data,
        sampling.fanout[:1],
        (rated_by, data[rated_by].edge_index),
        batch_size=sampling.batch_size,
        shuffle=True,
        is_sorted=True,
    )

    def split() -> Iterator[tuple[np.ndarray, csr_array, csr_array]]:
        for batch in loader:
            hidden = batch[rated_by].input_id.numpy()
            shown = np.setdiff1d(batch[rated_by].e_id.numpy(), hidden)
            users = np.unique(edges.row[hidden])
            shape = len(users), history.shape[1]
            parts = (
                (edges.data[e], (users.searchsorted(edges.row[e]), edges.col[e]))
                for e in (shown, hidden)
            )
            yield users, csr_array(next(parts), shape), csr_array(next(parts), shape)

    return Batches(split(), len(loader))
