"""A graph as a dataset loads it, and the part of it that a model may see."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from embedlab.console import count
from embedlab.contracts.data import Features, LabelledData, Partition, TrainingData
from embedlab.contracts.results import Arrays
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
    """

    kind = "graph"

    names: list[str]
    adjacency: csr_array
    directed: bool = False
    features: Features | None = None
    labels: np.ndarray | None = None
    classes: list[str] = field(default_factory=list)
    partition: Partition | None = None

    @property
    def edges(self) -> int:
        loops = np.count_nonzero(self.adjacency.diagonal())
        return int(self.adjacency.nnz if self.directed else (self.adjacency.nnz + loops) // 2)

    def describe(self) -> str:
        kind = "directed edge" if self.directed else "undirected edge"
        parts = [count(len(self.names), "node"), count(self.edges, kind)]
        if self.features is not None:
            parts.append(count(self.features.shape[1], "feature"))
        if self.labels is not None:
            labelled = count(len(self.labelled()), "labelled node")
            parts.append(f"{labelled} in {count(len(self.classes), 'class')}")
        return ", ".join(parts)

    def content(self) -> list[Any]:
        return [self.names, self.classes, self.directed, self.adjacency, self.features, self.labels]

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        names = {"names": self.names, "classes": self.classes, "multilabel": self.multilabel}
        matrix = self.adjacency
        arrays = {"offsets": matrix.indptr, "neighbours": matrix.indices, "weights": matrix.data}
        return names, arrays if self.labels is None else arrays | {"labels": self.labels}

    def to_pyg(self) -> Any:
        import torch
        from torch_geometric.data import Data

        edges, size = self.adjacency.tocoo(), len(self.names)
        arrays = {
            "edge_index": np.stack(edges.coords).astype(np.int64),
            "edge_weight": edges.data if (edges.data != 1).any() else None,
            "x": None if self.features is None else densify(self.features),
            "y": self.labels,
        }
        for part, nodes in zip(Partition._fields, self.partition or (), strict=False):
            arrays[f"{part}_mask"] = np.isin(np.arange(size), nodes)
        tensors = {key: torch.tensor(array) for key, array in arrays.items() if array is not None}
        return Data(**tensors, num_nodes=size, names=self.names, class_names=self.classes)


@dataclass(frozen=True)
class TrainingGraph(TrainingData):
    """The inputs, and the labels of the training `nodes` alone."""

    adjacency: csr_array
    directed: bool
    features: Features | None
    nodes: np.ndarray | None = None
    labels: np.ndarray | None = None
    classes: int = 0

    @property
    def size(self) -> int:
        return self.adjacency.shape[0]
