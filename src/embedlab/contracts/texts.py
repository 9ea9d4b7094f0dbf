"""Texts, with a class or several labels each, or with none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from embedlab.console import count
from embedlab.contracts.data import LabelledData, Partition, TrainingData
from embedlab.contracts.results import Arrays


@dataclass(frozen=True)
class Texts(LabelledData):
    kind = "texts"

    texts: list[str]
    labels: np.ndarray
    classes: list[str]
    partition: Partition | None = None
    unlabelled: Sequence[
        str
    ] = ()  # further texts, which are in no part: only word vectors use them

    def describe(self) -> str:
        texts = count(len(self.texts), "text")
        if not self.classes:
            return f"{texts} without labels"
        more = f", and {len(self.unlabelled):,} without labels" * bool(self.unlabelled)
        if self.multilabel:
            return f"{texts} with {count(len(self.classes), 'label')} among them{more}"
        return f"{texts} in {count(len(self.classes), 'class')}{more}"

    def further_content(self) -> list[Any]:
        return [list(self.unlabelled)] if self.unlabelled else []

    def content(self) -> list[Any]:
        return [self.texts, self.labels, self.classes]

    def copy_keys(self) -> np.ndarray:
        """Capitals and the spaces around a text do not count, since a model does not see them."""
        keys = (hash(text.strip().lower()) for text in self.texts)
        return np.fromiter(keys, np.int64, len(self.texts))

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        return {"classes": self.classes, "multilabel": self.multilabel}, {"labels": self.labels}


@dataclass(frozen=True)
class TrainingTexts(TrainingData):
    texts: list[str]
    labels: np.ndarray
    classes: int
