"""What all kinds of data have in common."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedlab.console import count
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError

type Features = csr_array | np.ndarray
UNLABELLED = -1
_DECIMAL = " Say which mark is the decimal one, with dataset.labels_format.decimal."
_MOST_WHOLE_CLASSES = 100


class Partition(NamedTuple):
    """Three disjoint arrays of row numbers."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    def without_test(self) -> "Partition":
        return self._replace(test=self.test[:0])


class Data(ABC):
    """All that a dataset loads. Only a task sees the whole of it."""

    kind: ClassVar[str]
    partition: Partition | None

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def content(self) -> list[Any]:
        """Every array and list that a result depends on."""

    @abstractmethod
    def stored(self) -> tuple[dict[str, Any], Arrays]:
        """The names and arrays that a run folder keeps, for queries and reports."""

    def to_pyg(self) -> Any:
        raise UserError(f"PyG has no type for {self.kind}.")

    def further_content(self) -> list[Any]:
        """What only some data has: further splits, pairs to test on, and attributes."""
        return []

    def published_splits(self) -> list[Partition]:
        return [self.partition] if self.partition else []

    def fingerprint(self) -> str:
        """A SHA-256 of the content, whichever file format it came in, and one of any further."""
        parts = [*self.content(), *(self.partition or ())], self.further_content()
        return "+".join(digest(part) for part in parts if part)


def digest(parts: Iterable[Any]) -> str:
    """A SHA-256 of arrays, sparse matrices, lists of text, and plain values."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, csr_array):
            for array in (part.indptr.astype(np.int64), part.indices.astype(np.int64)):
                hashed.update(array)
            part = part.data
        if isinstance(part, np.ndarray):
            hashed.update(np.ascontiguousarray(part).data)
        else:
            texts = part if isinstance(part, list) else [repr(part)]
            hashed.update("\0".join(texts).encode(errors="surrogatepass"))
        hashed.update(b"\1")
    return hashed.hexdigest()


def look_measured(classes: Sequence[str]) -> bool:
    """Whether these distinct labels are better spoken of as numbers."""
    if not all(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", name, re.I) for name in classes):
        return False
    has_fractions = any(re.search(r"[.,]\d*[1-9]", name) for name in classes)
    return has_fractions or len(classes) > _MOST_WHOLE_CLASSES


class LabelledData(Data):
    """`labels` holds a class number or UNLABELLED for each row, or is a boolean [rows, classes]
    matrix when a row can have several.

    `values` is [rows, targets] of float64, with NaN for a blank, if the targets came as numbers.
    With several targets a row, there are only `values`, and no `labels`.
    """

    labels: np.ndarray | None
    classes: list[str]
    values: np.ndarray | None = None
    value_names: Sequence[str] = ()

    @property
    def multilabel(self) -> bool:
        return self.labels is not None and self.labels.ndim == 2

    def labelled(self) -> np.ndarray:
        """The numbers of the rows that have a label."""
        if self.labels is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.labels.any(1) if self.multilabel else self.labels != UNLABELLED)

    def has_target(self) -> np.ndarray:
        """For each row, whether it has a label or any value. Some must have been given."""
        if self.values is not None:
            return np.isfinite(self.values).sum(1) > 0
        assert self.labels is not None
        return self.labels.sum(1) > 0 if self.multilabel else self.labels != UNLABELLED

    @property
    def has_binary_tasks(self) -> bool:
        """Whether each row has several targets of 0, 1 or blank, as molecules' assays are."""
        if self.labels is not None or self.values is None:
            return False
        return bool(np.isin(self.values[~np.isnan(self.values)], (0, 1)).all())

    def numbers(self) -> np.ndarray:
        """The targets as [rows, targets] of float64, with NaN where there is none."""
        if self.values is not None:
            return self.values
        if self.labels is None or self.multilabel:
            raise UserError("This task needs numbers as targets. Give them as the labels, or as y.")
        try:
            return np.array([*self.classes, "nan"], np.float64)[self.labels, None]
        except ValueError as error:
            raise UserError(
                f"This task needs labels that are numbers: {error}.{_DECIMAL * (',' in str(error))}"
            ) from None

    def describe_targets(self, noun: str) -> list[str]:
        if self.labels is None:
            return [] if self.values is None else [count(self.values.shape[1], "target")]
        if look_measured(self.classes):
            return [f"a number for {count(int(self.has_target().sum()), noun)}"]
        labelled = count(len(self.labelled()), f"labelled {noun}")
        return [f"{labelled} in {count(len(self.classes), 'class')}"]

    def stored_targets(self) -> tuple[dict[str, Any], Arrays]:
        names = {
            "classes": self.classes,
            "multilabel": self.multilabel,
            "targets": self.value_names,
        }
        if self.has_binary_tasks:
            names |= {"classes": self.value_names, "multilabel": True}
        arrays = {"labels": self.labels, "values": self.values}
        return names, {name: array for name, array in arrays.items() if array is not None}

    def copy_keys(self) -> np.ndarray | None:
        """A number for each row, equal for rows that are copies, if the data can hold copies."""
        return None


class TrainingData:
    """The part of the data that a model is built from."""

    @cached_property
    def _prepared(self) -> dict[object, Any]:
        return {}

    def prepared[T](self, key: object, prepare: Callable[[], T]) -> T:
        """Preprocess once for all the seeds that train on this data."""
        if key not in self._prepared:
            self._prepared[key] = prepare()
        return self._prepared[key]


class Dataset(ABC):
    kind: ClassVar[str | None] = "graph"
    """That of the data that it loads, or None if that is known only afterwards."""

    @abstractmethod
    def load(self) -> Any:
        """One of our kinds of Data, or PyG's `Data` or `HeteroData`."""

    def adopt(self, data: Any) -> Data:
        """Take the object given as `embedlab.train(..., data=data)`."""
        raise UserError("Give either data= or a dataset, not both.")
