"""A graph as a dataset loads it, and the part of it that a model may see."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from embedlab.console import count
from embedlab.contracts.data import (
    UNLABELLED,
    Features,
    LabelledData,
    Partition,
    TrainingData,
    digest,
)
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError
from embedlab.limits import require_memory


def densify(features: Features) -> np.ndarray:
    if isinstance(features, np.ndarray):
        return features
    rows, width = features.shape
    require_memory(4 * rows * width, f"A dense table of {rows:,} rows by {width:,} features")
    return features.toarray()


@dataclass(frozen=True)
class Graph(LabelledData):
    """Node `i` is `names[i]`.

    `adjacency[source, target]` is a positive float32 weight, symmetric unless `directed`.
    `pairs` has a row of source, target and 1 or 0 for each pair that the data holds out, under
    "val" and "test". Under "test_non_edges", say, it may have [edges, K, 2] non-edges: K for each.

    `attributes` is a PyG `Data` with whatever else a network may ask for. If some of that belongs
    to edges, it has its own `edge_index`, in which edges may repeat. `columns` says how tables
    and text became the features, so that a run can do the same to new data.
    """

    kind = "graph"

    names: list[str]
    adjacency: csr_array
    directed: bool = False
    features: Features | None = None
    labels: np.ndarray | None = None
    classes: list[str] = field(default_factory=list)
    partition: Partition | None = None
    further_partitions: tuple[Partition, ...] = ()
    pairs: Arrays = field(default_factory=dict)
    attributes: Any = None
    values: np.ndarray | None = None
    value_names: list[str] = field(default_factory=list)
    columns: dict[str, Any] = field(default_factory=dict)

    @property
    def edges(self) -> int:
        loops = np.count_nonzero(self.adjacency.diagonal())
        return int(self.adjacency.nnz if self.directed else (self.adjacency.nnz + loops) // 2)

    def describe(self) -> str:
        kind = "directed edge" if self.directed else "undirected edge"
        parts = [count(len(self.names), "node"), count(self.edges, kind)]
        if self.features is not None:
            parts.append(count(self.features.shape[1], "feature"))
        return ", ".join([*parts, *self.describe_targets("node")])

    def content(self) -> list[Any]:
        return [self.names, self.classes, self.directed, self.adjacency, self.features, self.labels]

    def further_content(self) -> list[Any]:
        parts = [rows for partition in self.further_partitions for rows in partition]
        if self.values is not None and np.isfinite(self.values).sum() != len(self.labelled()):
            parts.append(self.values)  # the labels do not hold them all
        return [*parts, *self.pairs.values(), *_content_of(self.attributes)]

    def published_splits(self) -> list[Partition]:
        return [*super().published_splits(), *self.further_partitions]

    def measurements(self) -> np.ndarray:
        """Each node's label as a number, and NaN where it has none."""
        if (numbers := self.numbers()).shape[1] > 1:
            raise UserError("This task needs one number as each node's label.")
        return numbers[:, 0].astype(np.float32)

    def for_training(self, **supervision: Any) -> "TrainingGraph":
        parts = self.adjacency, self.directed, self.features, self.attributes
        return TrainingGraph(*parts, **supervision)

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        (names, arrays), matrix = self.stored_targets(), self.adjacency
        edges = {"offsets": matrix.indptr, "neighbours": matrix.indices, "weights": matrix.data}
        widths = {} if self.features is None else {"x": self.features.shape[1]}
        about = {"names": self.names, **names, "columns": self.columns, "widths": widths}
        return about, edges | arrays

    def to_pyg(self) -> Any:
        import torch

        data, size = self.for_training().structure(), len(self.names)
        arrays = {"x": None if self.features is None else densify(self.features), "y": self.labels}
        if self.values is not None and (self.labels is None or (self.values % 1 > 0).any()):
            arrays["y"] = self.values.astype(np.float32).squeeze()
        for part, splits in enumerate(zip(*self.published_splits(), strict=True)):
            masks = np.stack([np.isin(np.arange(size), nodes) for nodes in splits], 1)
            arrays[f"{Partition._fields[part]}_mask"] = masks if len(splits) > 1 else masks[:, 0]
        tensors = {key: torch.tensor(array) for key, array in arrays.items() if array is not None}
        return data.update(tensors | {"names": self.names, "class_names": self.classes})


@dataclass(frozen=True)
class TrainingGraph(TrainingData):
    """The inputs, and the labels of the training `nodes` alone."""

    adjacency: csr_array
    directed: bool
    features: Features | None
    attributes: Any = None
    nodes: np.ndarray | None = None
    labels: np.ndarray | None = None
    classes: int = 0
    fitted: Arrays | None = None
    """A run's own preprocessing, to apply in place of fitting any."""

    @property
    def size(self) -> int:
        return self.adjacency.shape[0]

    def fingerprint(self) -> str:
        parts = self.adjacency, self.features, self.nodes, self.labels
        return digest([*parts, *_content_of(self.attributes)])

    def typical_weight(self) -> float:
        """The geometric mean: one huge weight would turn the plain mean into its own unit."""
        weights = self.adjacency.data
        if (weights == 1).all():
            return 1
        return float(np.float32(np.exp(np.log(weights, dtype=np.float64).mean())))

    def among(self, nodes: np.ndarray) -> "TrainingGraph":
        """Only these sorted nodes, which hold all the training ones, and the edges between them."""
        import torch

        attributes, size = self.attributes, self.size
        if attributes is not None:
            has_edges = "edge_index" in attributes
            attributes = copy(attributes)
            attributes.num_nodes = size
            if not has_edges:
                attributes.edge_index = torch.empty((2, 0), dtype=torch.int64)
            attributes = attributes.subgraph(torch.from_numpy(nodes))
            if not has_edges:
                del attributes.edge_index
        return replace(
            self,
            adjacency=self.adjacency[nodes][:, nodes],
            features=None if self.features is None else self.features[nodes],
            attributes=attributes,
            nodes=None if self.nodes is None else np.searchsorted(nodes, self.nodes),
        )

    def with_weights_over(self, unit: float) -> "TrainingGraph":
        if unit == 1:
            return self
        adjacency, attributes = self.adjacency.copy(), copy(self.attributes)
        adjacency.data /= np.float32(unit)
        if attributes is not None and "edge_weight" in attributes:
            attributes.edge_weight = attributes.edge_weight / unit
        return replace(self, adjacency=adjacency, attributes=attributes)

    def structure(self, list_edges: bool = True) -> Any:
        """A PyG `Data` of the edges and the further attributes.

        Without `list_edges`, no `edge_index` is made of `adjacency`, which saves 16 bytes an edge.
        """
        import torch
        from torch_geometric.data import Data

        data = Data() if self.attributes is None else copy(self.attributes)
        data.num_nodes = self.size
        if "edge_index" not in data:
            if list_edges:
                ends = self.adjacency.tocoo(copy=False).coords
                data.edge_index = torch.from_numpy(np.stack(ends, dtype=np.int64))
            if (self.adjacency.data != 1).any():
                data.edge_weight = torch.tensor(self.adjacency.data)
        return data

    def supervision(self) -> dict[str, Any]:
        """`train_mask`, and `y` with -1, false or NaN for every node that is not for training."""
        import torch

        if self.nodes is None or self.labels is None:
            return {}
        blank = {"b": False, "f": np.nan}.get(self.labels.dtype.kind, UNLABELLED)
        y = np.full((self.size, *self.labels.shape[1:]), blank, self.labels.dtype)
        mask = np.zeros(self.size, bool)
        y[self.nodes], mask[self.nodes] = self.labels, True
        return {"y": torch.from_numpy(y), "train_mask": torch.from_numpy(mask)}


def _content_of(attributes: Any) -> list[Any]:
    """The names and values of a PyG `Data`, in forms that `digest` takes."""
    if attributes is None:
        return []
    import torch

    content: list[Any] = []
    for name in sorted(attributes.keys()):
        value = attributes[name]
        if isinstance(value, torch.Tensor) and value.layout != torch.strided:
            entries = value.to_sparse_coo().coalesce()
            content += [name, entries.indices().numpy(), entries.values().double().numpy()]
        elif isinstance(value, torch.Tensor):
            content += [name, value.flatten().contiguous().view(torch.uint8).numpy()]
        else:
            content += [name, value if isinstance(value, np.ndarray) else repr(value)]
    return content
