"""What the trainer and the tasks ask of a model."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import torch
from msgspec import Meta, Struct
from scipy.sparse import csr_array
from torch import Tensor, nn

from embedlab.contracts.values import Count

Tensors = dict[str, Tensor]


class Update(NamedTuple):
    """An optimizer bound to parameters: `step(rate)`, and the tensors that it carries along."""

    step: Callable[[float | Tensor], None]
    state: Tensors


class Optimizer(ABC):
    @abstractmethod
    def bind(self, parameters: Sequence[Tensor], decays: Sequence[float]) -> Update: ...


class Schedule(ABC):
    @abstractmethod
    def rate(self, initial: float, progress: float) -> float:
        """The learning rate when `progress`, from 0 to 1, of all epochs is done."""


class Sampling(Struct, frozen=True, forbid_unknown_fields=True):
    batch_size: Count
    fanout: Annotated[list[Count], Meta(min_length=1)]


@dataclass(frozen=True)
class Plan:
    """How a model is about to be trained."""

    epochs: int
    optimizer: Optimizer | None
    schedule: Schedule
    deterministic: bool = False
    sampling: Sampling | None = None
    run: Callable[..., Tensor] = operator.call
    """Calls a step's function with its arguments, or replays a recording of that."""


class Batches(NamedTuple):
    """One epoch's batches, made as they are needed, and how many there will be."""

    items: Iterable[Any]
    total: int


class Factors(NamedTuple):
    """The scores of some users for all items are `users(their_numbers) @ items.T`."""

    users: Callable[[np.ndarray], Tensor]
    items: Tensor


class Step(NamedTuple):
    """A batch's mean loss, and the number of examples that it is the mean of."""

    loss: Tensor | float
    examples: Tensor | float = 1


class Model(nn.Module, ABC):
    """Built as `Model(training_data, **config)`.

    Draw all randomness from torch's generator: the trainer seeds it before the model is built,
    before `start` and before each epoch, which makes runs repeatable and resumable.
    """

    kind: ClassVar[str] = "graph"
    """That of the data that it learns from."""

    tasks: ClassVar[tuple[str, ...]]
    """The names of the tasks that can score this model."""

    can_sample = False
    """Whether it can train on sampled neighbourhoods, when its plan has `sampling`."""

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
    def step(self, batch: Any, epoch: int) -> Step:
        """Learn from one batch."""

    def training_state(self) -> Tensors:
        """Every tensor that changes in training. A checkpoint is restored into them in place."""
        return self.state_dict()

    def saved_weights(self, weights: Tensors) -> Tensors:
        """What a run keeps: the state dict, plus whatever else `restore` needs."""
        return weights

    def restore(self, weights: Tensors) -> None:
        """Take the weights of a saved run."""
        self.load_state_dict(weights)

    def logits(self, inputs: Any = None, /) -> Tensor:
        """[inputs, classes] scores of a list of texts, a tensor of nodes, or all nodes."""
        raise NotImplementedError

    def factors(self, history: csr_array) -> Factors:
        """A recommender's scores, given [users, items] edges. Rows past its own are new users."""
        raise NotImplementedError

    def details(self) -> dict[str, Any]:
        """Plain values that the run folder should keep, for queries and the report."""
        return {}

    def embeddings(self) -> Tensor | None:
        """Vectors of the nodes, items or words, if the model has any."""
        return None

    def penalty(self) -> Tensor | float:
        """A regularisation term that counts towards the validation loss."""
        return 0.0


class GradientModel(Model):
    """A model that has a `loss`, and learns by autograd and the configured optimizer."""

    loss: Callable[..., Tensor]
    """Takes the parts of a batch as its arguments."""

    stackable = False
    """Opt in to training many seeds as one on a GPU. `loss()` must work under `torch.vmap`."""

    replayable = False
    """Opt in to steps that are replayed as a CUDA graph. A batch must hold only tensors, of a few
    shapes, and `loss` must neither read a tensor's value nor send one to the device. Since a
    subclass may do either, it has to opt in again."""

    def __init__(self, lr: float, weight_decay: float) -> None:
        super().__init__()
        self.lr = lr
        self.weight_decay = weight_decay

    def decay(self, parameter_name: str) -> float:
        return self.weight_decay

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def start(self, plan: Plan) -> None:
        super().start(plan)
        self.update = self.bind_optimizer(plan, dict(self.named_parameters()))

    def bind_optimizer(self, plan: Plan, parameters: Tensors) -> Update:
        assert plan.optimizer is not None
        parameters = {name: tensor for name, tensor in parameters.items() if tensor.requires_grad}
        return plan.optimizer.bind(list(parameters.values()), list(map(self.decay, parameters)))

    def step(self, batch: Any, epoch: float) -> Step:
        rate = self.plan.schedule.rate(self.lr, epoch / self.plan.epochs)
        return Step(self.plan.run(self._learn, rate, *batch))

    def _learn(self, rate: float | Tensor, *batch: Any) -> Tensor:
        loss = self.loss(*batch)
        loss.backward()
        self.update.step(rate)
        return loss.detach()

    def training_state(self) -> Tensors:
        return self.state_dict() | self.update.state
