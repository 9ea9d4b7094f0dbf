"""Neighbour sampling for PyG's loaders, with nothing to compile at install time."""

import warnings
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric import sampler as pyg
from torch_geometric.data import Data
from torch_geometric.sampler.neighbor_sampler import edge_sample, node_sample

from embedlab.kernels.incoming import Incoming, draw_edges, number_sources


class NeighborSampler(pyg.BaseSampler):
    """Draws what PyG's `NeighborSampler` does by default, for its `NodeLoader` and `LinkLoader`.

    At hop `h`, each newly reached node gets `num_neighbors[h]` of its incoming edges, uniformly and
    without replacement; -1 means all. Edges come sorted by target.
    """

    def __init__(self, data: Data | Incoming, num_neighbors: Sequence[int]) -> None:
        if isinstance(data, Data) and data.edge_index is not None:
            sources, targets = data.edge_index.cpu().numpy()
            data = Incoming.of(sources, targets, data.num_nodes)
        if not isinstance(data, Incoming):
            raise TypeError("NeighborSampler takes a homogeneous Data with an edge_index")
        self.graph, self.num_neighbors = data, list(num_neighbors)
        self.key: int | None = None
        """Decides which edges each node gets. With None, each batch draws one from torch."""
        self._spare_places: list[np.ndarray] = []  # zeros; a thread takes one while it samples

    @property
    def edge_permutation(self) -> Tensor | None:
        return None  # the edges of a sample already have their numbers in `data`

    def sample_from_nodes(self, index: pyg.NodeSamplerInput, **kwargs: Any) -> pyg.SamplerOutput:
        return node_sample(index, self._sample)

    def sample_from_edges(
        self, index: pyg.EdgeSamplerInput, neg_sampling: pyg.NegativeSampling | None = None
    ) -> pyg.SamplerOutput:
        return edge_sample(index, self._sample, self.graph.size, False, None, neg_sampling)

    def _sample(self, seeds: Tensor, time: Tensor | None = None) -> pyg.SamplerOutput:
        if time is not None:
            raise ValueError("NeighborSampler does not sample by time")
        graph, frontier = self.graph, seeds.long().contiguous().numpy()
        if len(frontier) and not 0 <= frontier.min() <= frontier.max() < graph.size:
            raise IndexError(f"The seeds must be nodes from 0 to {graph.size - 1:,}")
        key = np.uint64(int(torch.randint(2**62, ())) if self.key is None else self.key)
        places = self._spare_places.pop() if self._spare_places else np.zeros(graph.size, np.int32)
        places[frontier[::-1]] = np.arange(len(frontier), 0, -1)
        nodes, known, hops = [frontier], len(frontier), [np.empty((3, 0), np.int64)]
        for fanout in self.num_neighbors:
            starts = graph.offsets[frontier]
            degrees = graph.offsets[frontier + 1] - starts
            counts = degrees if fanout < 0 else degrees.clip(max=min(fanout, len(graph.sources)))
            hops.append(np.empty((3, counts.sum()), np.int64))
            sources, targets, edges = hops[-1]
            targets[:] = np.repeat(np.arange(known - len(frontier), known), counts)
            draw_edges(frontier, starts, degrees, counts, key, edges)
            new = np.empty(len(edges), np.int64)
            frontier = new[: number_sources(graph.sources, edges, places, known, sources, new)]
            nodes.append(frontier)
            known += len(frontier)
        reached = np.concatenate(nodes)
        places[reached] = 0
        self._spare_places.append(places)
        sources, targets, edges = np.concatenate(hops, axis=1)
        if graph.order is not None:
            edges[:] = graph.order[edges]
        return pyg.SamplerOutput(
            *map(torch.from_numpy, (reached, sources, targets, edges)),
            num_sampled_nodes=list(map(len, nodes)),
            num_sampled_edges=[hop.shape[1] for hop in hops[1:]],
        )


class _PygSampler(pyg.NeighborSampler):
    """Given edges that are sorted already, and made to number them as ours does."""

    def __init__(self, graph: Incoming, num_neighbors: Sequence[int]) -> None:
        data = Data(edge_index=torch.from_numpy(graph.edge_index()), num_nodes=graph.size)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Using '.*Sampler' without a 'pyg-lib'")
            super().__init__(data, list(num_neighbors), is_sorted=True)
        self.order = None if graph.order is None else torch.from_numpy(graph.order)

    def _sample(self, *args: Any, **kwargs: Any) -> pyg.SamplerOutput:
        sampled = super()._sample(*args, **kwargs)
        if self.order is not None:
            sampled.edge = self.order[sampled.edge].long()
        return sampled


def sampler_named(name: str, graph: Incoming, fanout: Sequence[int]) -> pyg.BaseSampler:
    """By `trainer.sampling.sampler`."""
    return (_PygSampler if name == "pyg" else NeighborSampler)(graph, fanout)


def is_keyed(sampler: pyg.BaseSampler) -> bool:
    """PyG's draws from torch's global generator, so it cannot work beside training."""
    return isinstance(sampler, NeighborSampler)


def with_key(sampler: pyg.BaseSampler, key: int) -> pyg.BaseSampler:
    if not is_keyed(sampler):
        return sampler
    keyed = copy(sampler)
    keyed.key = key
    return keyed
