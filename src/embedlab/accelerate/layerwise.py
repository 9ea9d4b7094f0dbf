"""A network's exact output on a graph that is too large for one call of it.

The network is called on a chunk of nodes at a time, with no edges. Pass `k` stops it at its
`k`-th aggregation, and keeps what the chunk's nodes send. Pass `k + 1` has that from every node,
so it can aggregate exactly, and go on to the next. Earlier aggregations are answered from storage.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from embedlab import limits
from embedlab.accelerate.graphs import Operator, PreparedGraph, register
from embedlab.accelerate.partial_graphs import Degrees, rows_of
from embedlab.console import log
from embedlab.kernels.incoming import Incoming
from embedlab.kernels.memory import empty
from embedlab.kernels.sparse import SparseMatrix

Weighting = Callable[[bool], tuple[np.ndarray | None, Degrees]]
"""A graph's weights and degrees, for a layer that is given the edge weights or is not."""


class NotLayerwise(Exception):
    """The network cannot be computed in this way."""


class _Paused(BaseException):
    """Ends a call of the network. It is no Exception, so that the network does not catch it."""


def layerwise(
    run: Callable[[Data], Sequence[Tensor]],
    data_of: Callable[[slice], Data],
    graph: Incoming,
    weighting: Weighting,
    chunk_size: int,
) -> list[Tensor]:
    """Each of `run`'s results for every node, on the CPU. `data_of` gives a chunk without edges."""
    passes = _Passes(graph, weighting)
    starts = range(0, graph.size, chunk_size)
    chunks = [slice(start, min(start + chunk_size, graph.size)) for start in starts]
    while True:
        results: list[Tensor] = []
        for rows in chunks:
            data = passes.begin(rows, data_of(rows))
            try:
                passes.store(results, run(data))
            except _Paused:
                passes.keep_aggregate()
        if results and passes.sending:
            raise NotLayerwise("its depth differs from one chunk to another")
        if results:
            return results
        passes.advance()


class _Passes:
    """The tables of pass k, each with a row for every node."""

    def __init__(self, graph: Incoming, weighting: Weighting) -> None:
        self.graph, self.weighting = graph, weighting
        self.aggregates: list[Tensor] = []  # the results of aggregations 0 to k - 2
        self.sent: list[Tensor] = []  # the inputs of k - 1, which the last pass stored
        self.computing: list[Tensor] = []  # its result, which this pass stores
        self.sending: list[Tensor] = []  # the inputs of k, which this pass stores
        self.rows, self.calls = slice(0), 0  # the chunk, and its aggregations so far
        self.latest: Tensor | None = None  # its rows of `computing`

    def begin(self, rows: slice, data: Data) -> Data:
        self.rows, self.calls, self.latest = rows, 0, None
        register(data.edge_index, None, _Chunk(self, is_weighted=False))
        if "edge_weight" in data:
            register(data.edge_index, data.edge_weight, _Chunk(self, is_weighted=True))
        return data

    def advance(self) -> None:
        self.aggregates += self.computing
        self.sent, self.computing, self.sending = self.sending, [], []

    def aggregate(self, compute: Callable[..., Tensor], sources: Sequence[Tensor]) -> Tensor:
        step, self.calls = self.calls, self.calls + 1
        like = sources[-1].device, sources[-1].dtype
        if step < len(self.aggregates):
            return self.aggregates[step][self.rows].to(*like, copy=True)
        if step == len(self.aggregates) and self.sent:
            self.latest = compute(*self.sent)
            return self.latest.to(*like, copy=True)
        self.store(self.sending, sources)
        raise _Paused

    def keep_aggregate(self) -> None:
        if self.latest is not None:
            self.store(self.computing, [self.latest])

    def store(self, tables: list[Tensor], parts: Sequence[Tensor]) -> None:
        if any(len(part) != self.rows.stop - self.rows.start for part in parts):
            raise NotLayerwise("it has other rows than nodes")
        if not tables:
            if self.rows.start:
                raise NotLayerwise("its depth differs from one chunk to another")
            held = *self.aggregates, *self.sent, *self.computing, *self.sending, *parts
            values = self.graph.size * sum(table[0].numel() for table in held)
            if problem := limits.shortage(4 * values, "Scoring layer by layer"):
                log.warning(problem)
                raise NotLayerwise(problem)
            tables += [empty(self.graph.size, *part.shape[1:]) for part in parts]
        for table, part in zip(tables, parts, strict=True):
            table[self.rows] = part


class _Chunk(PreparedGraph):
    def __init__(self, passes: _Passes, is_weighted: bool) -> None:
        self.passes, self.is_weighted = passes, is_weighted

    def matrix(self, operator: Operator) -> Any:
        rows = self.passes.rows
        if operator.reverse or operator.shape != (rows.stop - rows.start,) * 2:
            raise NotLayerwise("its messages do not flow from every source to its target")
        return Deferred(self.passes, operator, self.is_weighted)


class Deferred:
    """Stands for a chunk's rows of a SparseMatrix, and for its pattern."""

    def __init__(self, passes: _Passes, operator: Operator, is_weighted: bool) -> None:
        self.passes, self.operator, self.is_weighted = passes, operator, is_weighted

    @cached_property
    def matrix(self) -> SparseMatrix:
        passes = self.passes
        weights, degrees = passes.weighting(self.is_weighted)
        rows = rows_of(self.operator, passes.graph, weights, passes.rows, degrees)
        return SparseMatrix.from_scipy(rows, torch.device("cpu"))

    @property
    def pattern(self) -> Deferred:
        return self

    @property
    def values(self) -> Tensor:
        return self.matrix.values

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.passes.aggregate(lambda table: self.matrix @ table, [dense])

    def times(self, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        return self @ dense if bias is None else (self @ dense).add_(bias)

    def aggregate(
        self, function: Callable[..., Tensor], sources: Sequence[Tensor], *others: Tensor
    ) -> Tensor:
        """See `graphs.over`."""

        def compute(*tables: Tensor) -> Tensor:
            return function(self.matrix.pattern, *tables, *(t.cpu().float() for t in others))

        return self.passes.aggregate(compute, sources)
