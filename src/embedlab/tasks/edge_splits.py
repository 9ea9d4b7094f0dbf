"""Holding out edges of one graph.

A pair of nodes is the number `low * nodes + high`, so its two directions are held out together.
"""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from torch import Tensor

from embedlab.console import count, log
from embedlab.contracts.graph import Graph, TrainingGraph
from embedlab.errors import UserError
from embedlab.tasks.splits import nth_unused

_MOST_FITTED = 20_000  # edges, and as many non-edges, for each operator's classifier
_NO_PAIRS = np.empty(0, np.int64)


class Pairs(NamedTuple):
    ends: Tensor  # [pairs, 2]
    is_edge: Tensor
    has_own_non_edges: bool = False  # each edge has as many, and they lie in the edges' order

    def to(self, device: torch.device) -> "Pairs":
        return self._replace(ends=self.ends.to(device), is_edge=self.is_edge.to(device))


class HeldOutEdges(NamedTuple):
    """`fit` is a sample of the training edges, with non-edges, for classifiers of pairs."""

    train: TrainingGraph
    fit: Pairs
    val: Pairs
    test: Pairs


class Holdout:
    """One draw of validation and test pairs from a graph."""

    def __init__(self, graph: Graph, keep_connected: bool, rng: np.random.Generator) -> None:
        self.graph, self.keep_connected, self.rng = graph, keep_connected, rng
        self.size, self.entries = len(graph.names), graph.adjacency.tocoo()
        self.entry_pairs = self._number(*self.entries.coords)
        self.edges = np.unique(self.entry_pairs[self.entries.row != self.entries.col])

    def drawn(self, val: float, test: float) -> HeldOutEdges:
        held = self._draw(self.edges, val + test)
        validating = round(len(held) * val / (val + test)) if len(held) else 0
        return self._complete([held[:validating], held[validating:]], [_NO_PAIRS, _NO_PAIRS])

    def given(self, val: float | None) -> HeldOutEdges:
        """The data's own pairs. With `val`, validation edges are drawn from the rest."""
        edges, non_edges, has_own = [], [], []
        for part in ("val", "test"):
            sources, targets, is_edge = self.graph.pairs.get(part, np.empty((0, 3), int)).T
            pairs = self._number(sources, targets)
            edges.append(pairs[is_edge > 0])
            own = self.graph.pairs.get(f"{part}_non_edges")
            has_own.append(own is not None)
            non_edges.append(
                pairs[is_edge == 0] if own is None else self._number(*own.reshape(-1, 2).T)
            )
            if len(pairs) and not len(edges[-1]):
                raise UserError(f"The data's {part} pairs have no edge among them.")
            if linked := int(np.isin(non_edges[-1], self.edges).sum()):
                log.warning(
                    f"{linked:,} of the given {part} non-edges are edges of the graph. They are "
                    "taken out of it, and count as non-edges"
                )
        if val is not None:
            self.edges = np.union1d(self.edges, edges[0])
            edges[0] = self._draw(np.setdiff1d(self.edges, edges[1]), val)
            non_edges[0], has_own[0] = _NO_PAIRS, False
        elif shared := len(np.intersect1d(*edges)):
            log.warning(f"{count(shared, 'test edge')} are validation edges too")
        held = self._complete(edges, non_edges)
        return held._replace(
            val=held.val._replace(has_own_non_edges=has_own[0]),
            test=held.test._replace(has_own_non_edges=has_own[1]),
        )

    def _draw(self, edges: np.ndarray, share: float) -> np.ndarray:
        spare = edges
        if self.keep_connected:
            spare = np.setdiff1d(edges, self._spanning_forest(edges), assume_unique=True)
        wanted = int(len(edges) * share + 1e-6)
        if wanted and not len(spare):
            raise UserError("task.keep_connected leaves no edge to hold out: there is no cycle.")
        if len(spare) < wanted:
            log.warning(
                f"Only {len(spare):,} of {wanted:,} edges can go without splitting the graph"
            )
        return self.rng.permutation(spare)[:wanted]

    def _complete(self, held: list[np.ndarray], given_non_edges: list[np.ndarray]) -> HeldOutEdges:
        """Take the held-out pairs from the graph, and draw non-edges for parts that have none."""
        hidden = np.concatenate([*held, *given_non_edges])
        training = self.rng.permutation(np.setdiff1d(self.edges, hidden))
        if not len(training):
            raise UserError(
                "The held-out pairs leave no edge to train on. A lone edge_label_index is the "
                "test part; give RandomLinkSplit's three parts as data=(train, val, test)."
            )
        edges, non_edges = [training[:_MOST_FITTED], *held], [_NO_PAIRS, *given_non_edges]
        sizes = np.array([0 if len(n) else len(e) for e, n in zip(edges, non_edges, strict=True)])
        drawn = self._non_edges(np.union1d(self.edges, hidden), sizes.sum())
        if len(drawn) < sizes.sum():
            sizes = sizes * len(drawn) // sizes.sum()
        parts = []
        for own, given, new in zip(edges, non_edges, np.split(drawn, sizes.cumsum()), strict=False):
            if len(own) and not len(given) + len(new):
                raise UserError(
                    "task=link needs pairs without an edge, and this graph has too few."
                )
            ends = np.stack(np.divmod(np.concatenate([own, given, new]), self.size), 1)
            parts.append(Pairs(torch.from_numpy(ends), torch.arange(len(ends)) < len(own)))
        return HeldOutEdges(self._without(hidden), *parts)

    def _without(self, hidden: np.ndarray) -> TrainingGraph:
        entries, kept = self.entries, ~np.isin(self.entry_pairs, hidden)
        remaining = entries.data[kept], (entries.row[kept], entries.col[kept])
        attributes = self.graph.attributes
        if attributes is not None:
            attributes = copy(attributes)
            for name in sorted(attributes.keys()):
                # These may be copies of the graph, and so hold the hidden edges.
                if name != "edge_index" and ("index" in name or "adj" in name):
                    log.warning(f"'{name}' may hold held-out edges, so task=link withholds it")
                    del attributes[name]
            if "edge_index" in attributes:
                shown = ~np.isin(self._number(*attributes.edge_index.numpy()), hidden)
                attributes = attributes.edge_subgraph(torch.from_numpy(shown))
        adjacency = csr_array(remaining, entries.shape)
        return replace(self.graph.for_training(), adjacency=adjacency, attributes=attributes)

    def _number(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.minimum(first, second).astype(np.int64) * self.size + np.maximum(first, second)

    def _spanning_forest(self, edges: np.ndarray) -> np.ndarray:
        """Random edges that keep every component connected."""
        weights = 1 + self.rng.random(len(edges))
        order = csr_array((weights, np.divmod(edges, self.size)), (self.size, self.size))
        order.indices, order.indptr = order.indices.astype(np.int32), order.indptr.astype(np.int32)
        return self._number(*minimum_spanning_tree(order).tocoo().coords)

    def _non_edges(self, taken: np.ndarray, wanted: int) -> np.ndarray:
        """Distinct pairs that are not `taken`, uniformly: `wanted`, or all that there are."""
        # Number the pairs row by row along the upper triangle, and draw among the unused numbers.
        size, lows = self.size, np.arange(self.size, dtype=np.int64)
        row_starts = lows * (2 * size - lows - 1) // 2
        low, high = np.divmod(taken, size)
        used = (row_starts[low] + high - low - 1)[low != high]
        free = size * (size - 1) // 2 - len(used)
        picks = nth_unused(used, self.rng.choice(free, min(wanted, free), replace=False))
        low = np.searchsorted(row_starts, picks, side="right") - 1
        return low * size + picks - row_starts[low] + low + 1
