"""Classification of nodes or texts by the model's own logits."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from embedlab.contracts.data import Partition
from embedlab.contracts.graph import Graph, TrainingGraph
from embedlab.contracts.model import Model, Tensors
from embedlab.contracts.results import Evaluation
from embedlab.contracts.task import Split, Task
from embedlab.contracts.texts import Texts, TrainingTexts
from embedlab.errors import UserError
from embedlab.kernels.softmax import log_likelihoods
from embedlab.tasks.metrics import add_label_scores, describe_mistakes
from embedlab.tasks.node_splits import NodeSplitter


@dataclass(frozen=True, kw_only=True)
class Classify(NodeSplitter, Task):
    name = "classify"

    def divide(self, data: Graph | Texts) -> Iterator[Split]:
        if len(data.classes) < 2:
            hint = " Give them with dataset.labels=FILE, or use task=link." * (data.kind == "graph")
            raise UserError(
                "task=classify needs labels of two classes or more, "
                f"and the data has {len(data.classes)}.{hint}"
            )
        if isinstance(data, Texts):
            return (TextSplit(data, parts) for parts in self.partitions(data))
        return (NodeSplit(data, parts) for parts in self.partitions(data))


class LabelSplit(Split):
    def __init__(self, labels: np.ndarray, parts: Partition) -> None:
        self.labels, self.parts = labels, parts
        self._validation: dict[torch.device, tuple[Any, Tensor]] = {}

    @abstractmethod
    def inputs(self, rows: np.ndarray, device: torch.device) -> Any:
        """What `Model.logits` takes for these rows."""

    def discard_test(self) -> None:
        self.parts = self.parts.without_test()

    def validate(self, model: Model, device: torch.device) -> Tensors:
        val = self.parts.val
        if not len(val):
            return {}
        if device not in self._validation:  # the same object each time, so that models can cache
            labels = torch.as_tensor(self.labels[val], device=device)
            self._validation[device] = self.inputs(val, device), labels
        inputs, labels = self._validation[device]
        logits = model.logits(inputs)
        if labels.ndim == 2:
            loss = binary_cross_entropy_with_logits(logits, labels.float()) * logits.shape[1]
            return {"loss": loss + model.penalty()}
        loss = -log_likelihoods(logits, labels).mean()
        accuracy = (logits.argmax(1) == labels).mean(dtype=torch.float32)
        return {"loss": loss + model.penalty(), "accuracy": accuracy}


class NodeSplit(LabelSplit):
    def __init__(self, graph: Graph, parts: Partition) -> None:
        assert graph.labels is not None
        super().__init__(graph.labels, parts)
        self.names = graph.names
        self.train = TrainingGraph(
            graph.adjacency,
            graph.directed,
            graph.features,
            nodes=parts.train,
            labels=graph.labels[parts.train],
            classes=len(graph.classes),
        )

    def inputs(self, rows: np.ndarray, device: torch.device) -> Tensor:
        return torch.as_tensor(rows, device=device)

    def evaluate(self, model: Model) -> Evaluation:
        logits = model.logits()
        shares = (logits.sigmoid() if self.labels.ndim == 2 else logits.softmax(1)).cpu().numpy()
        evaluation, scores = Evaluation({}, {}, {"probabilities": shares}), logits.cpu().numpy()
        _, val, test = self.parts
        for series, rows in ((evaluation.val, val), (evaluation.test, test)):
            add_label_scores(series, scores[rows], self.labels[rows])
        evaluation.details.update(describe_mistakes(shares[test], self.labels, test, self.names))
        return evaluation


class TextSplit(LabelSplit):
    def __init__(self, data: Texts, parts: Partition) -> None:
        super().__init__(data.labels, parts)
        self.texts = data.texts
        training = self.inputs(parts.train)
        self.train = TrainingTexts(training, data.labels[parts.train], len(data.classes))

    def inputs(self, rows: np.ndarray, device: torch.device | None = None) -> list[str]:
        return [self.texts[row] for row in rows.tolist()]

    def evaluate(self, model: Model) -> Evaluation:
        evaluation = Evaluation({}, {})
        for series, rows in ((evaluation.val, self.parts.val), (evaluation.test, self.parts.test)):
            shares = model.logits(self.inputs(rows)).softmax(1).cpu().numpy()
            add_label_scores(series, shares, self.labels[rows])
        evaluation.details.update(describe_mistakes(shares, self.labels, rows, self.texts))
        return evaluation
