"""Splits whose rows each have a target: nodes, or whole graphs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from embedlab.contracts.data import Partition, digest
from embedlab.contracts.graphs import TrainingGraphs
from embedlab.contracts.metric import ERROR
from embedlab.contracts.model import Batches, Model, Tensors
from embedlab.contracts.results import Baseline, Evaluation
from embedlab.contracts.task import Loader, NetworkSplit
from embedlab.errors import UserError
from embedlab.tasks.metrics import append, compute, effective_size, error

if TYPE_CHECKING:
    from embedlab.tasks.node_task import NodeTask


class TargetSplit(NetworkSplit):
    out_channels: int

    def __init__(self, task: NodeTask, data: Any, targets: Tensor, parts: Partition) -> None:
        self.task, self.data, self.targets, self.parts = task, data, targets, parts
        self.fingerprint = digest(parts)
        self.out_channels = task.out_channels(data, targets)
        self.metrics = task.builtin_metrics(data, [targets[rows] for rows in parts]) | task.metrics
        if not self.metrics:
            self.metrics = {"loss": error(task.loss)}
        self.styles = {name: metric.style for name, metric in self.metrics.items()}
        self.styles["loss"] = ERROR
        self.leading = next(iter(self.metrics))
        self.monitor = "auc" if self.leading == "auc" else "loss"
        self.scale = task.scale(targets[parts.train])
        self.train = self.training_data()
        self._on_device: dict[tuple[str, torch.device], tuple[Any, Tensor]] = {}

    @abstractmethod
    def training_data(self) -> Any: ...

    def inputs(self, rows: np.ndarray, device: torch.device) -> Any:
        """What `Model.logits` takes for these rows."""
        return torch.as_tensor(rows, device=device)

    def part(self, name: str, device: torch.device) -> tuple[Any, Tensor]:
        """A part's inputs, and its targets in the network's unit.

        They are the same objects each time, so that models can cache.
        """
        if (name, device) not in self._on_device:
            rows = getattr(self.parts, name)
            targets = self.targets[rows]
            if self.scale is not None:
                targets = ((targets - self.scale[0]) / self.scale[1]).float()
            self._on_device[name, device] = self.inputs(rows, device), targets.to(device)
        return self._on_device[name, device]

    def batches(self, loader: Loader, device: torch.device) -> Batches:
        return loader(*self.part("train", device))

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return self.task.loss(output, target)

    def discard_test(self) -> None:
        self.parts = self.parts.without_test()

    def validate(self, model: Model, device: torch.device, monitor: str) -> Tensors:
        if not len(self.parts.val):
            return {}
        inputs, targets = self.part("val", device)
        output = model.logits(inputs)
        loss = self.loss(output, targets)
        if self.scale is not None:
            output, targets = self.in_own_unit(output), self.targets[self.parts.val]
        scores = compute(self.metrics, output, targets, only={self.leading: 0, monitor: 0})
        return {"loss": loss} | scores

    def in_own_unit(self, output: Tensor) -> Tensor:
        return output if self.scale is None else output.cpu() * self.scale[1] + self.scale[0]

    def evaluate(self, model: Model) -> Evaluation:
        # A transform may have added nodes.
        output = self.in_own_unit(model.logits()[: len(self.targets)].cpu())
        evaluation = self.score(output[self.parts.val], output[self.parts.test])
        evaluation.outputs.update(self.task.answers(output, self.targets))
        if self.scale is not None:
            evaluation.outputs["target_scale"] = torch.stack(self.scale).numpy()
        evaluation.details["target_shape"] = list(self.targets.shape[1:])
        return evaluation

    def score(self, val_output: Tensor, test_output: Tensor) -> Evaluation:
        val, test = (
            append({}, compute(self.metrics, output, self.targets[rows])) if len(rows) else {}
            for output, rows in ((val_output, self.parts.val), (test_output, self.parts.test))
        )
        answers = self.task.answers(test_output, self.targets)
        return Evaluation(
            val, test, details=self.task.describe(self.data, answers, self.parts.test)
        )

    def baseline(self) -> Baseline | None:
        train, _, test = self.parts
        plainest = self.task.baseline(self.data, self.targets[train])
        if plainest is None or not len(test):
            return None
        name, row = plainest
        scores = compute(self.metrics, row.expand(len(test), -1), self.targets[test])
        return Baseline(name, append({}, scores), effective_size(self.leading, self.targets[test]))


class NodeSplit(TargetSplit):
    def training_data(self) -> Any:
        train = self.parts.train
        known = self.targets[train].numpy()
        return self.data.for_training(nodes=train, labels=known, classes=self.out_channels)

    def can_replay_validation(self, monitor: str) -> bool:
        is_ours = type(self.task).__module__.startswith("embedlab.") and not self.task.metrics
        is_plain = is_ours and {self.leading, monitor} <= {"loss", "accuracy"}
        return is_plain and len(self.parts.val) > 0


class InductiveSplit(NodeSplit):
    """Training sees no held-out node, and validation no test node. The final scores see all."""

    def training_data(self) -> Any:
        whole = super().training_data()
        if whole.features is None:
            raise UserError("task.inductive needs features: nothing else describes a new node.")
        with_val = np.setdiff1d(np.arange(whole.size), self.parts.test)
        self.nodes = {"train": np.setdiff1d(with_val, self.parts.val), "val": with_val}
        self.graphs = {"val": whole.among(with_val), "all": whole}
        return whole.among(self.nodes["train"])

    def prepare(self, change: Callable[[Any], Any]) -> None:
        super().prepare(change)
        self.graphs = {name: change(graph) for name, graph in self.graphs.items()}

    def inputs(self, rows: np.ndarray, device: torch.device) -> Tensor:
        shown = self.nodes["train" if rows is self.parts.train else "val"]
        return super().inputs(np.searchsorted(shown, rows), device)

    def can_replay_validation(self, monitor: str) -> bool:
        return False

    def validate(self, model: Model, device: torch.device, monitor: str) -> Tensors:
        with model.showing(self.graphs["val"]):
            return super().validate(model, device, monitor)

    def evaluate(self, model: Model) -> Evaluation:
        with model.showing(self.graphs["all"]):
            evaluation, vectors = super().evaluate(model), model.embeddings()
        assert vectors is not None
        evaluation.outputs["embeddings"] = vectors.cpu().numpy()
        if len(self.parts.val):  # it ranks seeds and settings, so it must not see the test nodes
            with model.showing(self.graphs["val"]):
                output = model.logits()[self.inputs(self.parts.val, vectors.device)].cpu()
            scores = compute(self.metrics, self.in_own_unit(output), self.targets[self.parts.val])
            evaluation.val.update(append({}, scores))
        return evaluation


class GraphsSplit(TargetSplit):
    def training_data(self) -> Any:
        return TrainingGraphs(self.data.store, self.parts.train, self.out_channels)

    def inputs(self, rows: np.ndarray, device: torch.device) -> Tensor:
        return torch.as_tensor(rows)  # batches are cut on the CPU
