"""Node classification by the model's own logits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from embedlab.contracts.graph import Graph, Partition, TrainingGraph
from embedlab.contracts.model import Model, Tensors
from embedlab.contracts.results import Evaluation, Series
from embedlab.contracts.task import Split, Task
from embedlab.errors import UserError
from embedlab.tasks.metrics import label_scores
from embedlab.tasks.node_splits import NodeSplitter


@dataclass(frozen=True, kw_only=True)
class Classify(NodeSplitter, Task):
    name = "classify"

    def divide(self, graph: Graph) -> Iterator[Split]:
        if len(graph.classes) < 2:
            raise UserError(
                f"task=classify needs labels of two classes or more, and the data has "
                f"{len(graph.classes)}. For your own graph, give them with dataset.labels=FILE, "
                "or use task=link."
            )
        return (LabelSplit(graph, parts) for parts in self.partitions(graph))


class LabelSplit(Split):
    def __init__(self, graph: Graph, parts: Partition) -> None:
        assert graph.labels is not None
        self._labels, self._parts = graph.labels, parts
        self._validation: dict[torch.device, list[Tensor]] = {}
        self.train = TrainingGraph(
            graph.adjacency,
            graph.directed,
            graph.features,
            nodes=parts.train,
            labels=graph.labels[parts.train],
            classes=len(graph.classes),
        )

    def validate(self, model: Model, device: torch.device) -> Tensors:
        val = self._parts.val
        if not len(val):
            return {}
        if device not in self._validation:
            arrays = val, self._labels[val]
            self._validation[device] = [torch.as_tensor(array, device=device) for array in arrays]
        nodes, labels = self._validation[device]
        logits = model.logits(nodes)
        if labels.ndim == 2:
            loss = binary_cross_entropy_with_logits(logits, labels.float()) * logits.shape[1]
            return {"loss": loss + model.penalty()}
        # With classes along the first axis, the softmax vectorises over nodes: 4 times faster.
        loss = -logits.T.log_softmax(0).gather(0, labels[None]).mean()
        accuracy = (logits.argmax(1) == labels).mean(dtype=torch.float32)
        return {"loss": loss + model.penalty(), "accuracy": accuracy}

    def evaluate(self, model: Model) -> Evaluation:
        logits = model.logits()
        probabilities = logits.sigmoid() if self._labels.ndim == 2 else logits.softmax(1)
        scores = logits.cpu().numpy()
        return Evaluation(
            val=self._score(scores, self._parts.val),
            test=self._score(scores, self._parts.test),
            outputs={"probabilities": probabilities.cpu().numpy()},
        )

    def _score(self, scores: np.ndarray, nodes: np.ndarray) -> Series:
        found = label_scores(scores[nodes], self._labels[nodes]) if len(nodes) else {}
        return {metric: [value] for metric, value in found.items()}
