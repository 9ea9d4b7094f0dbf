"""Matrices for some of a graph's edges, normalised by the degrees of the whole graph."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.accelerate.graphs import Operator, PreparedGraph
from embedlab.kernels.incoming import NO_VALUES, Incoming, add_up_edges, scale_edges


@dataclass
class Degrees:
    """The weight of each node's edges. Without weights, each edge counts 1."""

    total: np.ndarray  # incoming
    from_others: np.ndarray  # incoming, without self-loops
    loop: np.ndarray
    to_others: np.ndarray  # outgoing, without self-loops
    _roots: dict[tuple[str, float | None], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, graph: Incoming, weights: np.ndarray | None, is_symmetric: bool) -> Degrees:
        """`weights` are in the order of `graph.sources`."""
        total, from_others, loop = (np.empty(graph.size, np.float32) for _ in range(3))
        values = NO_VALUES if weights is None else weights
        add_up_edges(graph.offsets, graph.sources, values, total, from_others, loop)
        if is_symmetric:
            return cls(total, from_others, loop, from_others)
        outgoing = np.bincount(graph.sources, weights, graph.size) - (total - from_others)
        return cls(total, from_others, loop, outgoing.astype(np.float32))

    def at(self, nodes: np.ndarray) -> Degrees:
        from_others = self.from_others.take(nodes)
        is_symmetric = self.to_others is self.from_others
        to_others = from_others.copy() if is_symmetric else self.to_others.take(nodes)
        return Degrees(self.total.take(nodes), from_others, self.loop.take(nodes), to_others)

    def subtract(self, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        """As if these edges, which are no self-loops, were not in the graph."""
        for part, ends in ((self.total, targets), (self.from_others, targets)):
            np.subtract.at(part, ends, weights)
        np.subtract.at(self.to_others, sources, weights)

    def loops(self, fill: float, rows: slice = slice(None)) -> np.ndarray:
        return np.where(self.loop[rows] != 0, self.loop[rows], np.float32(fill))

    def inverse_roots(self, kind: str, fill: float | None) -> np.ndarray:
        """D^-1/2, as `gcn_norm` or `get_laplacian` has it."""
        if (kind, fill) not in self._roots:
            degrees = self.to_others if kind == "laplacian" else self.total
            if fill is not None:
                degrees = self.from_others + self.loops(fill)
            self._roots[kind, fill] = _ratio(np.float32(1), np.sqrt(degrees.clip(0)))
        return self._roots[kind, fill]


def rows_of(
    operator: Operator,
    graph: Incoming,
    weights: np.ndarray | None,
    rows: slice,
    whole: Degrees,
    sampled: Degrees | None = None,
) -> csr_array:
    """Those rows of the operator's matrix.

    If `graph` is a sample, a node's sampled edges are scaled up to stand for all of its edges.
    """
    kind, fill, offsets = operator.kind, operator.fill, graph.offsets[rows.start : rows.stop + 1]
    if fill is not None and weights is None:
        fill = 1  # PyG ignores improved=True on edges without weights
    ones = np.ones(len(offsets) - 1, np.float32)
    of_rows, of_sources, diagonal = ones, NO_VALUES, NO_VALUES
    if kind == "mean":
        of_rows = _ratio(ones, np.diff(offsets).astype(np.float32))
    elif kind == "with_loops":
        diagonal = ones
    elif kind != "sum":
        of_sources = whole.inverse_roots(kind, fill)
        of_rows = of_sources[rows]
        if kind == "laplacian":
            of_rows, diagonal = -of_rows, ones
        elif fill is not None:
            diagonal = whole.loops(fill, rows) * np.square(of_rows)
    if sampled is not None and kind not in ("mean", "with_loops"):
        counted = "from_others" if len(diagonal) else "total"
        of_rows = of_rows * _ratio(getattr(whole, counted), getattr(sampled, counted))[rows]

    room, scale = int(offsets[-1] - offsets[0]) + len(diagonal), np.float32(operator.scale)
    index = np.int32 if max(room, graph.size) < 2**31 else np.int64
    values, columns = np.empty(room, np.float32), np.empty(room, index)
    starts = np.zeros(len(offsets), index)
    edges = graph.offsets, graph.sources, NO_VALUES if weights is None else weights
    factors = of_rows * scale, of_sources, diagonal * scale
    scale_edges(*edges, rows.start, *factors, starts, columns, values)
    arrays = values[: starts[-1]], columns[: starts[-1]], starts
    return csr_array(arrays, (len(ones), graph.size))


def _ratio(above: np.ndarray | np.float32, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(below), where=below != 0)


@dataclass
class SampledEdges:
    """A sample's edges, and the degrees that its nodes have in the whole graph.

    A sum over a node's sampled edges then estimates the sum over all of them. A network that was
    trained on samples can so be scored on the whole graph.
    """

    graph: Incoming
    weights: np.ndarray | None
    whole: Degrees
    _matrices: dict[Operator, csr_array] = field(default_factory=dict)

    def scipy(self, operator: Operator) -> csr_array:
        if operator not in self._matrices:
            sampled = Degrees.of(self.graph, self.weights, is_symmetric=True)  # outgoing is unused
            rows = slice(0, self.graph.size)
            matrix = rows_of(operator, self.graph, self.weights, rows, self.whole, sampled)
            self._matrices[operator] = matrix
        return self._matrices[operator]


class Sample(PreparedGraph):
    def __init__(
        self, edge_index: Tensor, edge_weight: Tensor | None, edges: SampledEdges, reverse: bool
    ) -> None:
        super().__init__(edge_index, edge_weight)
        self.edges, self.reverse = edges, reverse

    def scipy(self, operator: Operator) -> csr_array:
        if operator.reverse != self.reverse or operator.shape != (self.edges.graph.size,) * 2:
            return super().scipy(operator)
        return self.edges.scipy(operator)
