"""Batches of sampled neighbourhoods, from PyG's `NodeLoader` and `LinkLoader`."""

from collections.abc import Callable
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.sampler import SamplerOutput

from embedlab import distributed
from embedlab.accelerate.sampler import is_keyed, sampler_named, with_key
from embedlab.accelerate.steps import Steps, in_turn, shuffled
from embedlab.accelerate.tensor_cache import TensorCache
from embedlab.console import count, log
from embedlab.contracts.model import Batches, Sampling
from embedlab.contracts.task import Batch
from embedlab.errors import UserError
from embedlab.kernels.transfer import upload
from embedlab.networks.sampled_graph import SampledGraph, Subgraph


class Pairs(NamedTuple):
    """The target of a batch of links: [2, pairs] rows of the output, and which are edges."""

    ends: Tensor
    is_edge: Tensor


class NeighbourLoader:
    """Only a loader's `collate_fn` is used, which samples. `graph` then gathers the attributes."""

    def __init__(self, graph: SampledGraph, sampling: Sampling, device: torch.device) -> None:
        self.graph, self.batch_size, self.device = graph, sampling.batch_size, device
        self.min_steps = sampling.min_steps
        self.sampler = sampler_named(sampling.sampler, graph.incoming, sampling.fanout)
        self.nodes = Data(num_nodes=graph.incoming.size)
        self.prefetch = is_keyed(self.sampler)
        self._copies = TensorCache()

    def __call__(self, nodes: Tensor | None, target: Any) -> Batches:
        if target is None:
            return self._in_order(nodes)
        if nodes is None:
            raise UserError("trainer=minibatch needs a task in which each node has a target.")
        key, rows, seeds = _random_key(), self._shuffled(len(nodes)), self._on_cpu(nodes)

        def prepare(number: int, own: slice) -> tuple[Subgraph, Tensor]:
            picks = rows[number][own]
            return self.graph.subgraph(self.around(seeds[picks], key + number)), picks

        def finish(prepared: tuple[Subgraph, Tensor]) -> Batch:
            subgraph, picks = prepared
            data = self.graph.on(self.device, subgraph)
            return Batch(data, slice(len(picks)), target[upload(picks, self.device)])

        return Steps(rows, prepare, finish, self.prefetch).as_batches()

    def around(self, seeds: Tensor, key: int) -> SamplerOutput:
        """The seeds come first in the sample."""
        loader = NodeLoader(self.nodes, with_key(self.sampler, key), seeds, filter_per_worker=False)
        return loader.collate_fn(torch.arange(len(seeds)))

    def links(self, edges: Tensor) -> Batches:
        """For a network whose output is an embedding, and that scores a pair by a dot product."""

        def prepare(ends: Tensor, is_edge: Tensor, key: int) -> tuple[Subgraph, Pairs]:
            sampler = with_key(self.sampler, key)
            loader = LinkLoader(self.nodes, sampler, ends.T, filter_per_worker=False)
            sampled = loader.collate_fn(torch.arange(len(ends)))
            return self.graph.subgraph(sampled), Pairs(sampled.metadata[1], is_edge)

        def finish(prepared: tuple[Subgraph, Pairs]) -> Batch:
            subgraph, pairs = prepared
            pairs = Pairs(*(upload(part, self.device) for part in pairs))
            return Batch(self.graph.on(self.device, subgraph), None, pairs)

        return self.pairs(edges, prepare, finish)

    def pairs(
        self,
        edges: Tensor,
        prepare: Callable[[Tensor, Tensor, int], Any],
        finish: Callable[[Any], Any],
    ) -> Batches:
        """Each of the [edges, 2] once, with as many random pairs.

        `prepare` gets a batch's [pairs, 2] nodes, which of them are edges, and a sampling key.
        """
        key, rows, size = _random_key(), self._shuffled(len(edges)), self.nodes.num_nodes

        def with_random_pairs(number: int, own: slice) -> Any:
            rng, total = np.random.default_rng([key, number]), len(rows[number])
            first = rng.integers(size, size=total)
            second = (first + rng.integers(1, size, total)) % size
            random_pairs = torch.from_numpy(np.stack([first, second], 1))[own]
            ends = torch.cat([edges[rows[number][own]], random_pairs])
            return prepare(ends, torch.arange(len(ends)) < len(random_pairs), key + number)

        return Steps(rows, with_random_pairs, finish, self.prefetch).as_batches()

    def _shuffled(self, examples: int) -> list[Tensor]:
        """Ten epochs of one step each would leave a network with few labels untrained."""
        steps = ceil(examples / self.batch_size)
        if (passes := ceil(self.min_steps / steps)) > 1:
            log.info(
                f"One pass over the training examples is {count(steps, 'step')}, so an epoch makes "
                f"{passes} passes (trainer.sampling.min_steps)"
            )
        return [rows for _ in range(passes) for rows in shuffled(examples, self.batch_size)]

    def _on_cpu(self, nodes: Tensor) -> Tensor:
        """Copied once, since that waits for a GPU."""
        return nodes if nodes.is_cpu else self._copies.get(nodes, None, nodes.cpu)

    def _in_order(self, nodes: Tensor | None) -> Batches:
        """The samples are the same each time, so that epochs' scores can be compared."""
        seeds = torch.arange(self.nodes.num_nodes) if nodes is None else self._on_cpu(nodes)
        parts = seeds.tensor_split(ceil(len(seeds) / self.batch_size))
        numbers = range(len(parts)) if nodes is None else distributed.own(range(len(parts)))

        def prepare(number: int) -> tuple[Subgraph, int]:
            return self.graph.subgraph(self.around(parts[number], number)), len(parts[number])

        batches = (
            Batch(self.graph.on(self.device, subgraph), slice(size), None)
            for subgraph, size in in_turn(prepare, numbers, self.prefetch)
        )
        return Batches(batches, len(numbers))


def _random_key() -> int:
    return int(torch.randint(2**62, ()))
