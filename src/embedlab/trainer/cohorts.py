"""A cohort is the seeds that go through the loop together: one model, or a stack of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

import torch
from torch import Tensor, nn

from embedlab.contracts.model import GradientModel, Model, Plan, Tensors
from embedlab.contracts.task import Split
from embedlab.trainer.replay import Replay

Row = dict[str, float]


class Cohort(Protocol):
    def run_epoch(self, epoch: int) -> list[Row]:
        """Train, then validate. Returns each member's `loss` and `val_` scores."""

    def weights(self, member: int) -> Tensors:
        """A member's state dict, which further training changes."""

    def state(self) -> Tensors:
        """All that a checkpoint holds. It is restored into these tensors in place."""


def _validate(model: Model, split: Split, device: torch.device) -> Tensors:
    model.eval()
    with torch.no_grad():
        return {f"val_{name}": score for name, score in split.validate(model, device).items()}


def _with_replay(plan: Plan, device: torch.device) -> Plan:
    return replace(plan, run=Replay(device)) if device.type == "cuda" else plan


class Single:
    def __init__(
        self,
        model: Model,
        split: Split,
        plan: Plan,
        device: torch.device,
        on_batch: Callable[[float], None] = lambda epochs: None,
    ) -> None:
        self.model, self.split, self.device, self.on_batch = model, split, device, on_batch
        replayable = vars(type(model)).get("replayable") and not plan.sampling
        model.place(device)
        model.start(_with_replay(plan, device) if replayable else plan)

    def run_epoch(self, epoch: int) -> list[Row]:
        self.model.train()
        total: Tensor | float = 0.0
        examples: Tensor | float = 0.0
        batches = self.model.batches(epoch)
        for done, batch in enumerate(batches.items, 1):
            step = self.model.step(batch, epoch)
            total = total + step.loss * step.examples  # stays on the device until the epoch ends
            examples = examples + step.examples
            self.on_batch(epoch + done / batches.total)
        scores = _validate(self.model, self.split, self.device)
        row = {name: score.item() for name, score in scores.items()}
        return [{"loss": float(total) / (float(examples) or 1)} | row]

    def weights(self, member: int) -> Tensors:
        return self.model.state_dict()

    def state(self) -> Tensors:
        return self.model.training_state()


class _Caller(nn.Module):
    """Lets `functional_call` run any function while a model's tensors are swapped."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, function: Callable[[], Tensors]) -> Tensors:
        return function()


class Stack:
    """Many seeds as one model, with a leading axis on every tensor.

    Summing the losses leaves each member its own gradient. A small model on a GPU is bound by
    kernel launches, so the whole epoch is recorded once as a CUDA graph and then replayed.
    """

    def __init__(
        self, models: Sequence[GradientModel], split: Split, plan: Plan, device: torch.device
    ) -> None:
        self.split, self.plan, self.device = split, _with_replay(plan, device), device
        states = [model.state_dict() for model in models]
        self.tensors = {
            name: torch.stack([state[name] for state in states]).to(device) for name in states[0]
        }
        self.model = models[0]
        self.model.place(device)
        self.model.start(plan)
        parameters = {
            name: self.tensors[name].requires_grad_() for name, _ in self.model.named_parameters()
        }
        self.update = self.model.bind_optimizer(plan, parameters)

    def run_epoch(self, epoch: int) -> list[Row]:
        rate = self.plan.schedule.rate(self.model.lr, epoch / self.plan.epochs)
        rows = self.plan.run(self._epoch, rate).tolist()
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def weights(self, member: int) -> Tensors:
        return {name: tensor.detach()[member] for name, tensor in self.tensors.items()}

    def state(self) -> Tensors:
        return {name: tensor.detach() for name, tensor in self.tensors.items()} | self.update.state

    def _epoch(self, rate: float | Tensor) -> Tensor:
        self.model.train()
        losses = self._each(lambda: {"loss": self.model.loss()})["loss"]
        losses.sum().backward()
        self.update.step(rate)
        with torch.no_grad():
            scores = self._each(lambda: _validate(self.model, self.split, self.device))
        self.columns = ["loss", *scores]
        return torch.stack([losses.detach(), *scores.values()], dim=1)

    def _each(self, function: Callable[[], Tensors]) -> Tensors:
        caller = _Caller(self.model)

        def member(tensors: Tensors) -> Tensors:
            swapped = {f"model.{name}": tensor for name, tensor in tensors.items()}
            scores = torch.func.functional_call(caller, swapped, (function,))
            return scores | {"": torch.empty(0)}  # vmap refuses a function that returns nothing

        return {name: score for name, score in torch.vmap(member)(self.tensors).items() if name}
