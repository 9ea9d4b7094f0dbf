"""An `edge_index` as sparse matrices, made once for all the layers and steps that use it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, degree, get_laplacian, remove_self_loops

from embedlab.accelerate.pruning import Reach
from embedlab.accelerate.tensor_cache import TensorCache
from embedlab.contracts.graphs import cut
from embedlab.kernels.sparse import Pattern, SparseMatrix


class Operator(NamedTuple):
    """Which matrix to make of the edges. `fill` is the weight of added self-loops, or None."""

    kind: Literal["sum", "mean", "gcn", "laplacian", "with_loops"]
    shape: tuple[int, int]  # targets, sources
    fill: float | None = None
    reverse: bool = False  # flow="target_to_source"
    scale: float = 1  # of all entries


class PreparedGraph:
    def __init__(self, edge_index: Tensor, edge_weight: Tensor | None) -> None:
        self.edge_index, self.device = edge_index.detach(), edge_index.device
        self.edge_weight = None if edge_weight is None else edge_weight.detach()
        self._matrices: dict[Operator, SparseMatrix] = {}

    def matrix(self, operator: Operator) -> SparseMatrix:
        """A row for each target. An edge that repeats has an entry each time."""
        if operator not in self._matrices:
            with torch.inference_mode(False):  # it may serve training later
                self._matrices[operator] = SparseMatrix.from_scipy(
                    self.scipy(operator), self.device
                )
        return self._matrices[operator]

    def scipy(self, operator: Operator) -> csr_array:
        edge_index, size = self.edge_index.cpu().long(), operator.shape[0]
        weight = None if self.edge_weight is None else self.edge_weight.cpu().flatten().float()
        limits = torch.tensor(operator.shape if operator.reverse else operator.shape[::-1])
        if edge_index.numel() and (edge_index.min() < 0 or (edge_index.amax(1) >= limits).any()):
            raise IndexError(f"edge_index names nodes outside the {limits.tolist()} that x has")
        if operator.kind == "laplacian":
            edge_index, weight = get_laplacian(edge_index, weight, "sym", num_nodes=size)
        edge_index = edge_index.flip(0) if operator.reverse else edge_index
        if operator.kind == "gcn":
            loops = operator.fill is not None
            edge_index, weight = gcn_norm(edge_index, weight, size, operator.fill == 2, loops)
        elif operator.kind == "with_loops":
            edge_index = remove_self_loops(edge_index)[0]
            edge_index = add_self_loops(edge_index, num_nodes=min(operator.shape))[0]
        weight = torch.ones(edge_index.shape[1]) if weight is None else weight
        if operator.kind == "mean":
            weight = weight / degree(edge_index[1], size)[edge_index[1]]
        sources, targets = edge_index.numpy()
        return _by_target(sources, targets, weight.numpy() * operator.scale, operator.shape)


class Subgraph(PreparedGraph):
    """The `nodes` of a graph, of which the first `inner` have all their incoming edges.

    Its matrices are cut from the whole graph's, so that they are normalised by the true degrees.
    """

    def __init__(self, whole: PreparedGraph, size: int, reach: Reach) -> None:
        self.whole, self.size = whole, size
        self.nodes, self.inner, self.hops = reach.nodes, reach.inner, reach.hops
        self.device, self._matrices = whole.device, {}

    def scipy(self, operator: Operator) -> csr_array:
        whole = self.whole.scipy(operator._replace(shape=(self.size, self.size)))
        part = whole[self.nodes[: self.inner]][:, self.nodes]
        part.resize(operator.shape)
        return part


class Blocks(PreparedGraph):
    """Some of a collection's graphs, side by side. `nodes` are their numbers in the whole.

    Its matrices are cut from the whole's, which costs far less than making them for each batch.
    """

    def __init__(
        self, whole: PreparedGraph, size: int, nodes: np.ndarray, edge_index: Tensor
    ) -> None:
        super().__init__(edge_index, None)
        self.whole, self.size, self.nodes = whole, size, nodes

    def matrix(self, operator: Operator) -> SparseMatrix:
        if operator.shape != (len(self.nodes),) * 2:
            return super().matrix(operator)
        if operator not in self._matrices:
            whole = self.whole.matrix(operator._replace(shape=(self.size, self.size)))
            matrix = self._matrices[operator] = self._cut(whole)
            if torch.is_grad_enabled():
                matrix.known_transpose = self._cut(whole.transposed())
        return self._matrices[operator]

    def _cut(self, whole: SparseMatrix) -> SparseMatrix:
        offsets, places = cut(whole.pattern.offsets.numpy(), self.nodes)
        shifts = np.repeat(np.arange(len(self.nodes)) - self.nodes, offsets[1:] - offsets[:-1])
        arrays = (
            offsets,
            whole.pattern.columns.numpy()[places] + shifts,
            whole.values.numpy()[places],
        )
        *pattern, values = map(torch.from_numpy, arrays)
        return SparseMatrix(Pattern(pattern[0], pattern[1], len(self.nodes), is_brief=True), values)


def _by_target(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    """By a counting sort, which scipy does when it transposes. Repeats stay apart."""
    edges = len(targets)
    columns = csr_array((weights, targets, np.arange(edges + 1)), (edges, shape[0])).tocsc()
    return csr_array((columns.data, sources[columns.indices], columns.indptr), shape)


_graphs = TensorCache()


def prepared(edge_index: Tensor, edge_weight: Tensor | None) -> PreparedGraph:
    return _graphs.get(edge_index, edge_weight, lambda: PreparedGraph(edge_index, edge_weight))


def register(edge_index: Tensor, edge_weight: Tensor | None, graph: PreparedGraph) -> None:
    _graphs.get(edge_index, edge_weight, lambda: graph)


def is_subgraph(edge_index: Any) -> bool:
    return isinstance(edge_index, Tensor) and isinstance(prepared(edge_index, None), Subgraph)


def most_hops(edge_index: Tensor) -> float:
    """How far messages can go in this graph, and still be those of the whole one."""
    graph = prepared(edge_index, None)
    return graph.hops if isinstance(graph, Subgraph) else math.inf


def over(
    edges: Any, aggregate: Callable[..., Tensor], sources: Sequence[Tensor], *others: Tensor
) -> Tensor:
    """`aggregate(edges, *sources, *others)`, where `sources` have a row for each source node.

    In layer-wise scoring, `edges` stands in for a Pattern, and has the rows of the other chunks.
    """
    if isinstance(edges, Pattern):
        return aggregate(edges, *sources, *others)
    return edges.aggregate(aggregate, sources, *others)
