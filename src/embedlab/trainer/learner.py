"""One model, or a stack of seeds, taken through an epoch: training, then validation."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from embedlab import distributed
from embedlab.accelerate.replay import Replay
from embedlab.accelerate.stacking import Stack
from embedlab.accelerate.steps import Steps
from embedlab.accelerate.tape import Tape
from embedlab.contracts import logged
from embedlab.contracts.model import GradientModel, Model, Plan, Tensors
from embedlab.contracts.task import Split
from embedlab.process import generator_states, restore_generators, seed_generators
from embedlab.trainer.optimization import Optimization
from embedlab.trainer.parallel import ParallelLoss

Row = dict[str, float]


@dataclass
class EpochSoFar:
    """`done` of its `total` steps, and the sums of their scores."""

    total: int
    lr: float | None  # at its start
    done: int = 0
    sums: dict[str, Any] = field(default_factory=dict)
    examples: dict[str, Any] = field(default_factory=dict)
    generators: dict[str, Any] | None = None  # only in a checkpoint


class Learner:
    """`models` are on their device and started. Several are stacked."""

    def __init__(
        self,
        models: Sequence[Model],
        split: Split,
        plan: Plan,
        device: torch.device,
        monitor: str,
        precision: torch.dtype | None = None,
        penalize: bool = False,
    ) -> None:
        self.model, self.members = models[0], len(models)
        self.split, self.plan, self.device, self.monitor = split, plan, device, monitor
        self.precision, self.penalize = precision, penalize
        self.stack = Stack(models) if len(models) > 1 else None  # type: ignore[arg-type]
        self.optimization: Optimization | None = None
        self.on_batch: Callable[[float], None] = lambda epochs: None
        self.after_step: Callable[[], None] = lambda: None
        self.so_far: EpochSoFar | None = None
        self.parallel = None
        if distributed.world_size() > 1 and isinstance(self.model, GradientModel):
            self.parallel = ParallelLoss(self.model)
        self._call_step: Callable[..., Any] = operator.call
        self._call_validation: Callable[..., Any] = operator.call
        can_replay = isinstance(self.model, GradientModel) and self.model.can_replay(device)
        if can_replay and plan.accelerate and not plan.sampling:
            self._call_step = _replay_on(device)
            if split.can_replay_validation(monitor):
                self._call_validation = _replay_on(device)

    def parameters(self) -> Tensors:
        if self.stack:
            return self.stack.parameters
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}

    def run_epoch(self, epoch: int) -> list[Row]:
        """Each member's `loss`, logged values and `val_` scores."""
        scores = self._train(epoch)
        if self.parallel:
            self.parallel.share_statistics()
        for name, score in self._call_validation(self.validate).items():
            # The task's scores come first, and a logged name never replaces one.
            scores.setdefault(f"val_{name}" if name in scores else name, score)
        # Values stay on the device until here, so a GPU is waited for once an epoch.
        columns = {name: torch.as_tensor(score).tolist() for name, score in scores.items()}
        columns = distributed.from_first(columns)  # so that all stop, and keep, the same epoch
        return [
            {name: v[member] if isinstance(v, list) else v for name, v in columns.items()}
            for member in range(self.members)
        ]

    def gradients(self, *batch: Any) -> tuple[Tensors, list[Tensor | None]]:
        """The loss and any logged values, and each parameter's gradient."""
        parameters = (
            self.parameters().values() if not self.optimization else self.optimization.parameters
        )
        for parameter in parameters:
            parameter.grad = None

        def scores() -> Tensors:
            with logged.collecting() as values, self.autocast():
                loss = (self.parallel or self.model.loss)(*batch)  # type: ignore[operator]
            return {"loss": loss} | self._as_tensors(values)

        found = self._each(scores)
        (found["loss"].sum() if self.stack else found["loss"]).backward()
        loss = self.parallel.of_whole_batch(found["loss"]) if self.parallel else found["loss"]
        return found | {"loss": loss.detach()}, [p.grad for p in parameters]

    def validate(self) -> Tensors:
        """The task's scores as `val_NAME`, and what the model logged meanwhile."""

        def scores() -> Tensors:
            with logged.collecting() as values, self.autocast():
                found = self.split.validate(self.model, self.device, self.monitor)
            if self.penalize and "loss" in found:
                found["loss"] = found["loss"] + self._l2_term()
            return {f"val_{name}": score for name, score in found.items()} | self._as_tensors(
                values
            )

        self.model.eval()
        with torch.no_grad(), distributed.dividing():
            return self._each(scores)

    def weights(self, member: int) -> Tensors:
        """A member's state dict, which further training changes."""
        return self.stack.weights(member) if self.stack else self.model.state_dict()

    def state(self) -> dict[str, Any]:
        """All that a checkpoint holds."""
        tensors = self.stack.tensors if self.stack else self.model.state_dict()
        updates = self.optimization and self.optimization.state_dict()
        state = {"model": {k: t.detach() for k, t in tensors.items()}, "optimization": updates}
        if self.so_far:
            state["epoch"] = vars(self.so_far) | {"generators": generator_states(self.device)}
        return state

    def restore(self, state: dict[str, Any]) -> None:
        for name, tensor in self.state()["model"].items():
            tensor.copy_(state["model"][name])
        if self.optimization:
            self.optimization.load_state_dict(state["optimization"])
        if within := state.get("epoch"):
            self.so_far = EpochSoFar(**within)

    def autocast(self) -> AbstractContextManager[Any]:
        if self.precision is None:
            return nullcontext()
        return torch.autocast(self.device.type, self.precision, cache_enabled=False)

    @property
    def _has_scheduler(self) -> bool:
        return self.optimization is not None and self.optimization.scheduler is not None

    def _train(self, epoch: int) -> dict[str, Any]:
        self.model.train()
        items, total = self.model.batches(epoch)
        # All processes draw the same number here, and then each its own dropout.
        key = int(torch.randint(2**62, ())) if self.parallel else 0
        lr = self.optimization.lr if self._has_scheduler else None  # type: ignore[union-attr]
        so_far = self.so_far = self.so_far or EpochSoFar(total, lr)
        for batch in self._remaining(items, total, so_far):
            if self.parallel:
                seed_generators(key, so_far.done, distributed.rank(), device=self.device)
                self.parallel.weight = items.weight(so_far.done) if isinstance(items, Steps) else 1
            scores, examples = self._step(batch, (epoch + so_far.done / total) / self.plan.epochs)
            for name, score in scores.items():
                so_far.sums[name] = so_far.sums.get(name, 0) + score * examples
                so_far.examples[name] = so_far.examples.get(name, 0) + examples
            so_far.done += 1
            self.on_batch(epoch + so_far.done / total)
            if total > 1 and (self.model.can_resume_within_epoch or self.plan.sampling):
                self.after_step()
        self.so_far = None
        means = {name: s / (float(so_far.examples[name]) or 1) for name, s in so_far.sums.items()}
        return means if so_far.lr is None else means | {"lr": so_far.lr}

    def _remaining(self, items: Iterable[Any], total: int, so_far: EpochSoFar) -> Iterable[Any]:
        """After a checkpoint within the epoch, the batches that follow it."""
        if so_far.generators is None:
            return items
        # Walks come in other batches with another number of threads. A few are then repeated.
        so_far.done, so_far.total = so_far.done * total // so_far.total, total
        if isinstance(items, Steps):
            remaining = items.starting_at(so_far.done)
        else:
            deque(islice(remaining := iter(items), so_far.done), maxlen=0)
        restore_generators(so_far.generators, self.device)
        return remaining

    def _step(self, batch: Any, progress: float) -> tuple[dict[str, Any], Any]:
        if (optimization := self.optimization) is None:
            with logged.collecting() as values:
                loss, examples = self.model.step(batch, progress)
            return {"loss": loss} | values, examples

        def fill_gradients() -> Tensors:
            scores, gradients = self._call_step(self.gradients, *batch)
            for parameter, gradient in zip(optimization.parameters, gradients, strict=True):
                parameter.grad = gradient  # each of a GPU's recordings has its own
            return scores

        return optimization.step(fill_gradients), 1

    def _each(self, function: Callable[[], Tensors]) -> Tensors:
        return self.stack.each(function) if self.stack else function()

    def _as_tensors(self, values: dict[str, Any]) -> Tensors:
        return {name: torch.as_tensor(value) for name, value in values.items()}

    def _l2_term(self) -> Tensor | float:
        decays = ((self.model.decay(n), p) for n, p in self.model.named_parameters())  # type: ignore[operator]
        return sum(decay / 2 * parameter.square().sum() for decay, parameter in decays if decay)


def _replay_on(device: torch.device) -> Callable[..., Any]:
    return Replay(device) if device.type == "cuda" else Tape()
