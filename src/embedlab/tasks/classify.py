"""`task=classify`: the class, or the labels, of each node, graph or text."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from embedlab.contracts.data import LabelledData
from embedlab.contracts.metric import Metric
from embedlab.contracts.results import Arrays
from embedlab.contracts.task import Split
from embedlab.contracts.values import Function
from embedlab.errors import UserError
from embedlab.kernels.softmax import log_likelihoods
from embedlab.tasks.binary_tasks import BinaryTasks
from embedlab.tasks.calibration import calibration_error
from embedlab.tasks.labels import commonest_labels, require_classes
from embedlab.tasks.metrics import fraction, label_metrics, precision_at_1
from embedlab.tasks.mistakes import describe_mistakes
from embedlab.tasks.node_task import NodeTask


@dataclass(frozen=True, kw_only=True)
class Classify(NodeTask):
    check_labels: bool

    def divide(self, data: Any) -> Iterator[Split]:
        if data.has_binary_tasks:
            shared = {field.name: getattr(self, field.name) for field in fields(NodeTask)}
            return BinaryTasks(**shared).divide(data)
        if data.labels is None and data.values is not None:
            raise UserError("The targets are numbers, and not classes. Use task=regress.")
        if len(data.classes) < 2:
            hint = " Give them with dataset.labels=FILE, or use task=link." * (data.kind == "graph")
            hint += " For texts without labels, use model=word2vec." * (data.kind == "texts")
            raise UserError(
                "task=classify needs labels of two classes or more, "
                f"and the data has {len(data.classes)}.{hint}"
            )
        require_classes(data, self.check_labels)
        return (self.split_of(data, self.targets(data), parts) for parts in self.partitions(data))

    def targets(self, data: LabelledData) -> Tensor:
        return torch.tensor(data.labels, dtype=torch.bool if data.multilabel else torch.int64)

    def out_channels(self, data: LabelledData, targets: Tensor) -> int:
        return len(data.classes)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """The cross-entropy. Output that is already a `log_softmax` gives the same."""
        if target.ndim == 2:
            # Summed over classes, so that weight decay weighs as it does against one label.
            return binary_cross_entropy_with_logits(output, target.float()) * output.shape[1]
        return -log_likelihoods(output, target).mean()

    def builtin_metrics(self, data: LabelledData, targets: list[Tensor]) -> dict[str, Metric]:
        metrics = label_metrics(targets, len(data.classes))
        if data.kind != "texts":
            return metrics
        leading = {"precision@1": fraction(precision_at_1)} if data.multilabel else {}
        error = Metric(Function(calibration_error), higher_is_better=False, percent=True)
        return leading | metrics | {"calibration_error": error}

    def answers(self, output: Tensor, targets: Tensor) -> Arrays:
        probabilities = output.sigmoid() if targets.ndim == 2 else output.softmax(1)
        return {"probabilities": probabilities.numpy()}

    def baseline(self, data: LabelledData, train_targets: Tensor) -> tuple[str, Tensor]:
        return commonest_labels(data)

    def describe(self, data: Any, answers: Arrays, rows: np.ndarray) -> dict[str, Any]:
        names = data.texts if data.kind == "texts" else data.names
        return describe_mistakes(answers["probabilities"], data.labels, rows, names)
