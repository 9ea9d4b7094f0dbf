"""A graph as a dataset loads it, and the part of it that a model may see."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy.sparse import csr_array

from embedlab.console import count
from embedlab.errors import UserError

T = TypeVar("T")
Features: TypeAlias = csr_array | np.ndarray
UNLABELLED = -1


class Partition(NamedTuple):
    """Three disjoint arrays of node numbers."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Graph:
    """Node `i` is `names[i]`.

    `adjacency[source, target]` is a positive float32 weight, symmetric unless `directed`.
    `labels` holds a class number or UNLABELLED per node, or is a boolean [nodes, classes] matrix
    when a node can have several.
    """

    names: list[str]
    adjacency: csr_array
    directed: bool = False
    features: Features | None = None
    labels: np.ndarray | None = None
    classes: list[str] = field(default_factory=list)
    partition: Partition | None = None

    @property
    def multilabel(self) -> bool:
        return self.labels is not None and self.labels.ndim == 2

    @property
    def edges(self) -> int:
        loops = np.count_nonzero(self.adjacency.diagonal())
        return int(self.adjacency.nnz if self.directed else (self.adjacency.nnz + loops) // 2)

    def labelled(self) -> np.ndarray:
        """The numbers of the nodes that have a label."""
        if self.labels is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.labels.any(1) if self.multilabel else self.labels != UNLABELLED)

    def describe(self) -> str:
        kind = "directed edge" if self.directed else "undirected edge"
        parts = [count(len(self.names), "node"), count(self.edges, kind)]
        if self.features is not None:
            parts.append(count(self.features.shape[1], "feature"))
        if self.labels is not None:
            labelled = count(len(self.labelled()), "labelled node")
            parts.append(f"{labelled} in {count(len(self.classes), 'class')}")
        return ", ".join(parts)

    def fingerprint(self) -> str:
        """A SHA-256 of the content, whichever file format it came in."""
        digest = hashlib.sha256(ascii((self.names, self.classes, self.directed)).encode())
        for part in (self.adjacency, self.features, self.labels, *(self.partition or ())):
            if isinstance(part, csr_array):
                for array in (part.indptr.astype(np.int64), part.indices.astype(np.int64)):
                    digest.update(array)
                part = part.data
            digest.update(b"none" if part is None else np.ascontiguousarray(part).data)
        return digest.hexdigest()


class Dataset(ABC):
    @abstractmethod
    def load(self) -> Graph: ...

    def adopt(self, data: Any) -> Graph:
        """Take the object given as `embedlab.train(..., data=data)`."""
        raise UserError("Give either data= or a dataset, not both.")


@dataclass(frozen=True)
class TrainingGraph:
    """What a model is built from: the inputs, and the labels of the training `nodes` alone."""

    adjacency: csr_array
    directed: bool
    features: Features | None
    nodes: np.ndarray | None = None
    labels: np.ndarray | None = None
    classes: int = 0
    _prepared: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> int:
        return self.adjacency.shape[0]

    def prepared(self, key: object, prepare: Callable[[], T]) -> T:
        """Preprocess once for all the seeds that train on this graph."""
        if key not in self._prepared:
            self._prepared[key] = prepare()
        return self._prepared[key]
