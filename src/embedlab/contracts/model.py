"""What the trainer and the tasks ask of a model.

A plain network needs none of this: `embedlab.networks` wraps it in a GradientModel.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from msgspec import Meta, Struct
from scipy.sparse import csr_array
from torch import Tensor, nn

from embedlab.contracts.results import Arrays
from embedlab.contracts.values import Count
from embedlab.errors import UserError

Tensors = dict[str, Tensor]
Schedule = Callable[[float], float]
"""The learning rate when this share of all training, from 0 to 1, is done."""


class Sampling(Struct, frozen=True, forbid_unknown_fields=True):
    """See configs/trainer/minibatch.yaml."""

    batch_size: Count
    fanout: Annotated[list[Annotated[int, Meta(ge=-1)]], Meta(min_length=1)]
    min_steps: Count = 1
    sampler: Literal["numba", "pyg"] = "numba"
    scoring: Literal["auto", "exact", "sampled"] = "auto"

    def __post_init__(self) -> None:
        if 0 in self.fanout:
            raise ValueError("each fanout must be at least 1, or -1 for all neighbours")


@dataclass(frozen=True)
class Plan:
    """How a model is about to be trained."""

    epochs: int
    schedule: Callable[[float], Schedule]
    """From a first rate to the configured scheduler's rates, for updates without an optimizer."""

    deterministic: bool = False
    sampling: Sampling | None = None
    accelerate: bool = True
    batch_size: int | None = None


class Batches(NamedTuple):
    """One epoch's batches, made as they are needed, and how many there will be."""

    items: Iterable[Any]
    total: int


class ItemWeights(NamedTuple):
    """A user's item i adds `weights[i, k]` to their score for the item `neighbours[i, k]`."""

    name: str
    """That of the submodule which saves the two as buffers."""

    neighbours: Tensor
    weights: Tensor
    history: csr_array
    column: int
    """The place, in a user's vector, of the number by which their weights are multiplied."""


class Factors(NamedTuple):
    """The scores of some users for all items are `users(their_numbers) @ items.T`.

    The next two fields name columns of `items` that a run has elsewhere, and so stores only once.
    """

    users: Callable[[np.ndarray], Tensor]
    items: Tensor
    starts_with_embeddings: bool = False
    """Whether the first columns are the model's `embeddings()`, at unit length."""

    ends_with_weight: str | None = None
    """The name of the saved buffer that is the last columns."""

    item_weights: ItemWeights | None = None
    """A sparse part of the scores, which is added to that product."""

    users_are_independent: bool = False
    """Whether a user's edges change no vector but that user's own."""


class Step(NamedTuple):
    """A batch's mean loss, and the number of examples that it is the mean of."""

    loss: Tensor | float
    examples: Tensor | float = 1


class Model(nn.Module, ABC):
    """A model that fits itself. It is built as `Model(training_data, **config)`.

    The trainer seeds torch's, numpy's and Python's generators before the model is built, before
    `start` and before each epoch, which makes runs repeatable and resumable.
    """

    kind: ClassVar[str] = "graph"
    """That of the data that it learns from."""

    tasks: ClassVar[tuple[str, ...]]
    """The names of the tasks that can score this model."""

    can_sample = False
    """Whether it can train on sampled neighbourhoods, when its plan has `sampling`."""

    takes_batch_size = False
    """Whether `trainer.batch_size` applies to it."""

    can_resume_within_epoch = False
    """Whether its state dict is all that a step needs of the steps before it, in the same epoch."""

    can_stack = can_autocast = False
    """Whether it is worth trying its seeds as one stack, and whether it can compute in bfloat16."""

    scores_pairs = False
    """Whether it has `pair_scores`. If not, `task=link` scores pairs of its `embeddings`."""

    footprint: int | None = None
    """About how many numbers a step touches, if known. Small models train seeds side by side."""

    def place(self, device: torch.device) -> None:
        """Move to the training device, or fill large weights there. Called before `start`."""
        self.to(device)

    def start(self, plan: Plan) -> None:
        """Called once, on the training device, before the first epoch."""
        self.plan = plan

    def batches(self, epoch: int) -> Batches:
        """One epoch's batches. By default there is one: everything."""
        return Batches([()], 1)

    @abstractmethod
    def step(self, batch: Any, progress: float) -> Step:
        """Learn from one batch. `progress`, from 0 to 1, is the share of training before it."""

    def tune(self, score: Callable[[], float]) -> None:
        """After training, choose settings that cost nothing to change, for the highest `score()`.

        That is the model's score, as it then stands, on validation.
        """

    def calibrate(self, fit: Callable[[], tuple[float, float]]) -> None:
        """A text model may from now on scale and shift its `logits` as `fit()` says.

        That gives the two numbers which suit the present logits best, on validation.
        """

    def refit(self, history: csr_array) -> None:
        """Solve a recommender's closed-form parts again, for the training and validation edges."""

    def saved_weights(self) -> Tensors:
        """What a run keeps: the state dict, plus whatever else `restore` needs."""
        return self.state_dict()

    def restore(self, weights: Tensors) -> None:
        """Take the weights of a saved run, to answer queries."""
        self.load_state_dict(weights)

    def initialize_from(self, weights: Tensors) -> None:
        """Take the weights of a saved run, to train on from them."""
        self.restore(weights)

    def logits(self, inputs: Any = None, /) -> Tensor:
        """[inputs, classes] scores of a list of texts, a tensor of nodes, or all nodes."""
        raise NotImplementedError

    def pair_scores(self, ends: Tensor, /) -> Tensor:
        """For each row of [pairs, 2] nodes, a score that is higher for a likelier link."""
        raise NotImplementedError

    def factors(self, history: csr_array) -> Factors:
        """A recommender's scores, given [users, items] edges. Rows past its own are new users."""
        raise NotImplementedError

    def embeddings(self) -> Tensor | None:
        """Vectors of the nodes, items or words, if the model has any."""
        return None

    def embed_texts(self, texts: list[str], /) -> Tensor:
        """A vector for each text, for `task=probe`."""
        raise NotImplementedError

    def showing(self, graph: Any) -> AbstractContextManager[None]:
        """Within it, `logits` and `embeddings` are of this other TrainingGraph."""
        raise UserError(
            f"{type(self).__name__} learns about its own nodes, so cannot be inductive."
        )

    def samples_only_in_validation(self) -> bool:
        """Whether its epochs were validated on sampled neighbours, and it was scored on all."""
        return False

    def score_on_samples(self) -> bool:
        """Stop scoring exactly. False if the config asks for exact scores."""
        return False

    def preprocessing(self) -> Arrays:
        """What was fitted to the training data, for the run to apply to new data."""
        return {}

    def notes(self) -> list[str]:
        """Lines about how it was trained, for the run to say."""
        return []

    def details(self) -> dict[str, Any]:
        """Plain values that the run folder should keep, for queries and the report."""
        return {}


class GradientModel(Model):
    """A model that has a `loss`. The trainer lowers it with the configured optimizer."""

    loss: Callable[..., Tensor]
    """Takes the parts of a batch as its arguments."""

    replayable = False
    """Whether `loss` is known to do the same work each time, so that a GPU can replay it as a CUDA
    graph. A batch must hold only tensors and floats, of a few shapes, and `loss` must neither read
    a tensor's value nor send one to the device. A subclass has to say so again."""

    sparse_gradients = False
    """Whether every gradient is sparse, so that Adam can be torch's SparseAdam."""

    def __init__(self, lr: float, weight_decay: float) -> None:
        super().__init__()
        self.lr = lr
        self.weight_decay = weight_decay

    def step(self, batch: Any, progress: float) -> Step:
        raise TypeError("The trainer's optimizer updates this model")

    def decay(self, parameter_name: str) -> float:
        return self.weight_decay

    def can_replay(self, device: torch.device) -> bool:
        return device.type == "cuda" and vars(type(self)).get("replayable", False)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
