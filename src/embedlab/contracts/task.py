"""A task splits the data, keeps the held-out part to itself, and scores models on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import torch

    from embedlab.contracts.model import Model, Tensors
    from embedlab.contracts.results import Evaluation


class Split(ABC):
    train: Any
    """The TrainingData that a model is built from."""

    def validate(self, model: Model, device: torch.device) -> Tensors:
        """Scalar validation scores, cheap enough for every epoch. Empty if there are none."""
        return {}

    @abstractmethod
    def discard_test(self) -> None:
        """Forget the test part, as a search does: it stays out of training, and is not scored."""

    @abstractmethod
    def evaluate(self, model: Model) -> Evaluation:
        """Score the finished model. Only this touches the test part."""


class Task(ABC):
    name: ClassVar[str]

    @abstractmethod
    def divide(self, data: Any, /) -> Iterator[Split]: ...
