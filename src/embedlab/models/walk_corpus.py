"""The walks that a model trains on. They are drawn anew when needed, and never held whole."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch

from embedlab.console import count, log
from embedlab.contracts.graph import TrainingGraph
from embedlab.errors import UserError
from embedlab.kernels import walks
from embedlab.kernels.transfer import upload
from embedlab.kernels.walks import END, WalkGraph, WalkRule

_VISITS_TO_COUNT = 100  # a node's frequency is estimated from about this many, on average


class Batch(NamedTuple):
    """The walks numbered from `number`, which begin at `starts`."""

    number: int
    starts: np.ndarray


class WalkCorpus:
    """`rounds` passes over the nodes in random order, with a walk from each. Fixed by `key`."""

    def __init__(self, data: TrainingGraph, rule: WalkRule, rounds: int) -> None:
        self.data, self.rule, self.rounds = data, rule, rounds
        self.graph = data.prepared("walk graph", lambda: WalkGraph.of(data.adjacency))
        self.nodes = walks.starting_nodes(data.adjacency)
        if not len(self.nodes):
            raise UserError("The graph has no edge between two nodes, so there is nothing to walk.")
        self.reachable = data.prepared("reachable", self._find_reachable)
        self.key = random_key()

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
        if device.type == "cpu":
            return walks.walk(self.graph, self.rule, batch.starts, self.key + batch.number)
        graph = self.data.prepared(("walk graph", device), lambda: to_device(self.graph, device))
        # The GPU's streams follow on from the key, so the keys of two batches must lie far apart.
        key = int(np.random.default_rng([self.key, batch.number]).integers(2**61))
        return gpu_kernels("walks").walk(graph, self.rule, upload(batch.starts, device), key)

    def visits(self, device: torch.device) -> np.ndarray:
        """How often the first rounds visit each node."""
        rounds = min(self.rounds, -(-_VISITS_TO_COUNT // self.rule.length))
        size = self.data.size
        counts = torch.zeros(size + 1, dtype=torch.int64, device=device)
        for batch in self.batches(max(1, 2**22 // self.rule.length), rounds):
            nodes = torch.as_tensor(self.walk(batch, device)).flatten()
            counts += (nodes - END).bincount(minlength=size + 1)
        return counts[1:].cpu().numpy()

    def _find_reachable(self) -> np.ndarray:
        reachable = np.zeros(self.data.size, bool)
        reachable[self.nodes] = True
        if self.data.directed:
            reachable[self.data.adjacency[self.nodes].indices] = True
        if isolated := int((~reachable).sum()):
            log.warning(f"Untrained, with a zero vector: {count(isolated, 'isolated node')}")
        return reachable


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
        return import_module(f"embedlab.kernels.{name}_triton")
    except ImportError as error:
        raise UserError(f"Walks on a GPU need Triton ({error}). Use trainer.device=cpu.") from None
