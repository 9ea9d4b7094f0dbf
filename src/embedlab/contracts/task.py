"""A task splits the data, keeps the held-out part to itself, and trains and scores models on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from embedlab.contracts.metric import Metric, MetricStyle
from embedlab.contracts.results import Baseline, Evaluation
from embedlab.contracts.values import Natural

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from embedlab.contracts.model import Batches, Model, Tensors


class Split(ABC):
    train: Any
    """The TrainingData that a model is built from."""

    fingerprint: str
    """Equal for two splits that divide the data in the same way."""

    styles: dict[str, MetricStyle]
    """Of every score that `validate` and `evaluate` give."""

    monitor = "loss"
    """The score of `validate` that `trainer.monitor=auto` follows."""

    def prepare(self, change: Callable[[Any], Any]) -> None:
        """Apply `change` to `train`, and to any other data that a model will be shown."""
        self.train = change(self.train)

    def monitor_for(self, model: Model) -> str:
        """`monitor`, unless that depends on the model."""
        return self.monitor

    def validate(self, model: Model, device: torch.device, monitor: str) -> Tensors:
        """Scalar validation scores that are cheap enough for every epoch, and `monitor`.

        Empty if there is no validation part.
        """
        return {}

    def can_replay_validation(self, monitor: str) -> bool:
        """Whether `validate` is known to do the same work each time, with no wait for a GPU."""
        return False

    @abstractmethod
    def discard_test(self) -> None:
        """Forget the test part, as a search does: it stays out of training, and is not scored."""

    @abstractmethod
    def evaluate(self, model: Model) -> Evaluation:
        """Score the finished model. Only this and `baseline` touch the test part."""

    def baseline(self) -> Baseline | None:
        """The test scores of the plainest way to answer."""
        return None


class Batch(NamedTuple):
    """A network runs on `data`. Its output's `rows` (None for all) are compared with `target`."""

    data: Any
    rows: Tensor | slice | None
    target: Any


class Loader(Protocol):
    def __call__(self, nodes: Tensor | None, target: Any, /) -> Batches:
        """Batches that compute `nodes`, each with its rows of `target`. None means all at once."""


class NetworkSplit(Split):
    """A split that can train a plain network."""

    out_channels: int | None
    """The width of the network's output. None if any will do, as the output is an embedding."""

    @abstractmethod
    def batches(self, loader: Loader, device: torch.device) -> Batches:
        """One epoch."""

    @abstractmethod
    def loss(self, output: Tensor, target: Any) -> Tensor: ...


class PairSplit(NetworkSplit):
    """A split that can also train a network to score pairs of nodes."""

    @abstractmethod
    def held_out_edges(self) -> Any:
        """[edges, 2] nodes, to check that no other run has seen them."""

    @abstractmethod
    def training_edges(self) -> Tensor:
        """[edges, 2] nodes, with each linked pair once."""

    @abstractmethod
    def pair_batches(self) -> Batches:
        """One epoch. A batch is two arrays: [pairs, 2] nodes, and which of the pairs are edges."""

    @abstractmethod
    def pair_loss(self, scores: Tensor, is_edge: Tensor) -> Tensor: ...


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """`metrics` are the user's own. `main_metric` ranks seeds, settings and trials."""

    name: str
    metrics: dict[str, Metric]
    main_metric: str
    only_split: Natural | None = None

    @abstractmethod
    def divide(self, data: Any, /) -> Iterator[Split]: ...
