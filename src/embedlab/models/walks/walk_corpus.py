"""The walks that a model trains on. They are drawn anew when needed, and never held whole."""

from collections.abc import Iterator
from importlib import import_module
from math import ceil
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from embedlab.console import count, log
from embedlab.contracts.graph import TrainingGraph
from embedlab.errors import UserError
from embedlab.kernels.transfer import upload
from embedlab.models.walks.kernels import walks
from embedlab.models.walks.kernels.walks import END, WalkGraph, WalkRule

_VISITS_TO_COUNT = 100  # a node's frequency is estimated from about this many, on average
_WALKS_TO_MEASURE = 4096


class Batch(NamedTuple):
    """The walks numbered from `number`, which begin at `starts`."""

    number: int
    starts: np.ndarray


class WalkCorpus:
    """`rounds` passes over the nodes in random order, with a walk from each. Fixed by `key`.

    A node that edges only lead to has a walk that ends there instead, drawn against the edges.
    """

    def __init__(self, data: TrainingGraph, rule: WalkRule, rounds: int) -> None:
        self.data, self.rule = data, rule
        self.graph = data.prepared("walk graph", lambda: WalkGraph.of(data.adjacency))
        self.nodes = walks.starting_nodes(data.adjacency)
        if not len(self.nodes):
            raise UserError("The graph has no edge between two nodes, so there is nothing to walk.")
        self.is_sink = np.zeros(data.size, bool)
        self.rounds = rounds
        if data.directed:
            incoming = data.prepared("incoming", lambda: csr_array(data.adjacency.T))
            self.backward = data.prepared("backward graph", lambda: WalkGraph.of(incoming))
            self.is_sink[np.setdiff1d(walks.starting_nodes(incoming), self.nodes)] = True
            self.nodes = np.union1d(self.nodes, np.flatnonzero(self.is_sink)).astype(np.int32)
            self.rounds = self._making_up_for_dead_ends(rounds)
        self.reachable = np.isin(np.arange(data.size), self.nodes)
        if isolated := data.size - len(self.nodes):
            log.warning(f"Untrained, with a zero vector: {count(isolated, 'isolated node')}")
        self.key = random_key()

    @property
    def length(self) -> int:
        return self.rule.length

    @property
    def distinct(self) -> int:
        return len(self.nodes)

    def __len__(self) -> int:
        return self.rounds * len(self.nodes)

    def batches(self, size: int, rounds: int | None = None) -> Iterator[Batch]:
        """Of `size` walks each, but for the last."""
        rng = np.random.default_rng(self.key)
        waiting, number = self.nodes[:0], 0
        for rounds_left in reversed(range(rounds or self.rounds)):
            waiting = np.concatenate([waiting, rng.permutation(self.nodes)])
            while len(waiting) >= (size if rounds_left else 1):
                yield Batch(number, waiting[:size])
                waiting, number = waiting[size:], number + size

    def walk(self, batch: Batch, device: torch.device) -> Any:
        """An array on a CPU, a tensor on a GPU."""
        key = self.key + batch.number
        if device.type != "cpu":  # its streams follow on from the key, so keys must lie far apart
            key = int(np.random.default_rng([self.key, batch.number]).integers(2**61))
        return self._walk(self.rule, batch.starts, key, device)

    def _walk(self, rule: WalkRule, starts: np.ndarray, key: int, device: torch.device) -> Any:
        def along(graph: WalkGraph) -> Any:
            if device.type == "cpu":
                return walks.walk(graph, rule, starts, key)
            graph = self.data.prepared((id(graph), device), lambda: to_device(graph, device))
            return gpu_kernels("walks").walk(graph, rule, upload(starts, device), key)

        forward, is_sink = along(self.graph), self.is_sink[starts, None]
        if not is_sink.any():
            return forward
        if device.type == "cpu":
            return np.where(is_sink, along(self.backward), forward)
        return torch.where(upload(is_sink, device), along(self.backward), forward)

    def _making_up_for_dead_ends(self, rounds: int) -> int:
        """As many rounds as give the steps that `rounds` of full-length walks would.

        By the geometric mean, or a few walks that circle for ever would hide many short ones.
        """
        starts = np.random.default_rng(0).choice(self.nodes, _WALKS_TO_MEASURE)
        sample = self._walk(WalkRule(self.rule.length), starts, 0, torch.device("cpu"))
        steps = np.exp(np.log((sample[:, 1:] != END).sum(1).clip(1)).mean())
        enough = round(rounds * (self.rule.length - 1) / steps)
        if enough > rounds:
            log.info(
                f"A typical walk meets a dead end after {steps + 1:.1f} nodes, "
                f"so model.walks_per_node is raised from {rounds:,} to {enough:,}"
            )
        return enough

    def visits(self, device: torch.device) -> np.ndarray:
        """How often the first rounds visit each node."""
        rounds = min(self.rounds, ceil(_VISITS_TO_COUNT / self.rule.length))
        size = self.data.size
        counts = torch.zeros(size + 1, dtype=torch.int64, device=device)
        for batch in self.batches(max(1, 2**22 // self.rule.length), rounds):
            nodes = torch.as_tensor(self.walk(batch, device)).flatten()
            counts += (nodes - END).bincount(minlength=size + 1)
        return counts[1:].cpu().numpy()


def random_key() -> int:
    return int(torch.randint(2**61, ()))


def to_device(arrays: Any, device: torch.device) -> Any:
    """A named tuple whose arrays are tensors. torch can do little with uint32, so gets its bits."""

    def move(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        signed = value.view(np.int32) if value.dtype == np.uint32 else value
        return torch.as_tensor(signed, device=device)

    return arrays._make(map(move, arrays))


def gpu_kernels(name: str) -> ModuleType:
    try:
        return import_module(f"embedlab.models.walks.kernels.{name}_triton")
    except ImportError as error:
        raise UserError(f"Walks on a GPU need Triton ({error}). Use trainer.device=cpu.") from None
