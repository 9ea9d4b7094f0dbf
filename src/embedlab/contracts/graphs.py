"""Many graphs with a target each, and the part of them that a model may see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from embedlab.console import count
from embedlab.contracts.data import LabelledData, Partition, TrainingData
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError


class Attribute(NamedTuple):
    """Graph `g` has `values[offsets[g]:offsets[g + 1]]`, along `axis`.

    In a batch, it raises the values of the graphs after it by `increments[g]`, as for edge_index.
    """

    values: np.ndarray
    offsets: np.ndarray
    axis: int = 0
    increments: np.ndarray | None = None


def offsets_of(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:])
    return offsets


def cut(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For these of the ranges that `offsets` bounds: their offsets end to end, and their places."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    own = offsets_of(lengths)
    return own, np.repeat(starts - own[:-1], lengths) + np.arange(own[-1])


@dataclass(frozen=True)
class GraphStore:
    """The graphs' attributes, end to end, from which a batch is cut with no loop over graphs."""

    sizes: np.ndarray
    attributes: dict[str, Attribute]

    def __post_init__(self) -> None:
        for name, attribute in self.attributes.items():  # else each `take` would copy all of it
            self.attributes[name] = attribute._replace(
                values=np.ascontiguousarray(attribute.values)
            )

    def __len__(self) -> int:
        return len(self.sizes)

    @classmethod
    def of_arrays(
        cls,
        sizes: np.ndarray,
        edge_counts: np.ndarray,
        edge_index: np.ndarray,
        x: np.ndarray | None,
        edge_attr: np.ndarray | None,
    ) -> "GraphStore":
        """Rows are in the graphs' order, and `edge_index` counts nodes within each graph."""
        nodes, edges = offsets_of(sizes), offsets_of(edge_counts)
        attributes = {"edge_index": Attribute(edge_index.astype(np.int64), edges, 1, sizes)}
        for name, values, offsets in (("x", x, nodes), ("edge_attr", edge_attr, edges)):
            if values is not None:
                attributes[name] = Attribute(values, offsets)
        return cls(sizes, attributes)

    @classmethod
    def of_pyg(cls, graphs: Sequence[Any], names: Sequence[str]) -> "GraphStore":
        """These attributes of a list of `Data`, joined as PyG's `Batch` would join them."""
        sizes = np.array([graph.num_nodes or 0 for graph in graphs], np.int64)
        return cls(sizes, {name: _joined(graphs, name) for name in names})

    def take(self, rows: np.ndarray) -> "GraphStore":
        taken = {}
        for name, (values, offsets, axis, increments) in self.attributes.items():
            own, places = cut(offsets, rows)
            steps = None if increments is None else increments[rows]
            taken[name] = Attribute(values.take(places, axis), own, axis, steps)
        return GraphStore(self.sizes[rows], taken)

    def with_values(self, name: str, values: np.ndarray, like: str | None = None) -> "GraphStore":
        """An attribute with a row for each node, or for each entry of the attribute `like`."""
        offsets = self.attributes[like].offsets if like else offsets_of(self.sizes)
        return replace(self, attributes=self.attributes | {name: Attribute(values, offsets)})

    def joined(self, name: str) -> np.ndarray:
        """As in one batch of all the graphs."""
        values, offsets, axis, increments = self.attributes[name]
        if increments is None:
            return values
        shifts = np.repeat(offsets_of(increments)[:-1], np.diff(offsets))
        return values + shifts.reshape(-1, *[1] * (values.ndim - axis - 1))

    def each(self) -> Iterator[Any]:
        """Each graph as PyG's `Data`."""
        import torch
        from torch_geometric.data import Data

        for row, size in enumerate(self.sizes.tolist()):
            graph = Data(num_nodes=size)
            for name, (values, offsets, axis, _) in self.attributes.items():
                own = values[(slice(None),) * axis + (slice(*offsets[row : row + 2]),)]
                graph[name] = own[0] if values.dtype == object else torch.tensor(own)
            yield graph

    def content(self) -> list[Any]:
        parts: list[Any] = [self.sizes]
        for name, (values, offsets, *_) in sorted(self.attributes.items()):
            parts += [name, offsets, repr(values.tolist()) if values.dtype == object else values]
        return parts


@dataclass(frozen=True)
class Graphs(LabelledData):
    """Graph `i` is `names[i]`. `columns` says how tables became `x` and `edge_attr`."""

    kind = "graphs"

    names: list[str]
    store: GraphStore
    labels: np.ndarray | None = None
    classes: list[str] = field(default_factory=list)
    partition: Partition | None = None
    values: np.ndarray | None = None
    value_names: list[str] = field(default_factory=list)
    columns: dict[str, Any] = field(default_factory=dict)

    def describe(self) -> str:
        edges = self.store.attributes["edge_index"].values.shape[1]
        nodes, edges = self.store.sizes.mean(), edges / len(self.names)
        sizes = f"{nodes:,.1f} nodes and {edges:,.1f} directed edges"
        parts = [f"{count(len(self.names), 'graph')} of {sizes} on average"]
        for name, noun in (("x", "node feature"), ("edge_attr", "edge feature")):
            if name in self._widths:
                parts.append(count(self._widths[name], noun))
        return ", ".join([*parts, *self.describe_targets("graph")])

    def content(self) -> list[Any]:
        return [self.names, self.classes, self.labels, self.values, *self.store.content()]

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        names, arrays = self.stored_targets()
        return names | {
            "names": self.names,
            "columns": self.columns,
            "widths": self._widths,
        }, arrays | {"sizes": self.store.sizes}

    def to_pyg(self) -> Any:
        import torch

        graphs = list(self.store.each())
        targets = self.labels if self.values is None else self.values.astype(np.float32)
        for row, graph in enumerate(graphs) if targets is not None else ():
            graph.y = torch.tensor(targets[row : row + 1])  # type: ignore[index]
        return graphs

    @property
    def _widths(self) -> dict[str, int]:
        names = self.store.attributes.keys() & {"x", "edge_attr"}
        return {n: int(np.prod(self.store.attributes[n].values.shape[1:])) for n in sorted(names)}


@dataclass(frozen=True)
class TrainingGraphs(TrainingData):
    """No targets. Whatever is fitted, such as the scaling, comes from the training `rows` alone."""

    store: GraphStore
    rows: np.ndarray
    classes: int = 0
    fitted: Arrays | None = None
    """A run's own preprocessing, to apply in place of fitting any."""


def _joined(graphs: Sequence[Any], name: str) -> Attribute:
    import torch

    if lacking := [row for row, graph in enumerate(graphs) if name not in graph]:
        raise UserError(f"Graph {lacking[0]} has no {name}, which others have.")
    values, one_each = [graph[name] for graph in graphs], np.arange(len(graphs) + 1)
    first = values[0]
    if isinstance(first, int | float):
        return Attribute(torch.tensor(values).numpy(), one_each)
    if not isinstance(first, torch.Tensor):
        return Attribute(np.fromiter(values, object), one_each)
    if first.layout != torch.strided:
        raise UserError(f"In a collection of graphs, {name} must be a dense tensor.")
    axis = graphs[0].__cat_dim__(name, first)
    steps = [graph.__inc__(name, value) for graph, value in zip(graphs, values, strict=True)]
    if axis is None or not first.ndim:
        values, axis = [value[None] for value in values], 0
    try:
        joined, increments = torch.cat(values, axis).detach().cpu(), np.array(list(map(int, steps)))
    except (RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"The graphs' {name} cannot be joined into batches: {error}") from None
    offsets = offsets_of([value.shape[axis] for value in values])
    array = (joined.float() if joined.is_floating_point() else joined).numpy()
    return Attribute(array, offsets, axis % array.ndim, increments if increments.any() else None)
