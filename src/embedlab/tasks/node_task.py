"""The base of tasks in which each node, or each graph of a collection, has a target."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedlab.contracts.data import UNLABELLED, Partition
from embedlab.contracts.graph import Graph
from embedlab.contracts.metric import Metric
from embedlab.contracts.results import Arrays
from embedlab.contracts.task import Split, Task
from embedlab.errors import UserError
from embedlab.tasks.splits import NodeSplitter
from embedlab.tasks.target_splits import GraphsSplit, InductiveSplit, NodeSplit
from embedlab.tasks.text_split import TextSplit


@dataclass(frozen=True, kw_only=True)
class NodeTask(NodeSplitter, Task):
    """A subclass gives `targets` and `loss`. Splits, batches, stopping and storing come with it."""

    inductive: bool = False

    @abstractmethod
    def targets(self, graph: Graph) -> Any:
        """An array or tensor with a row for each node. NaN marks a node that has no target."""

    @abstractmethod
    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """The mean over the given nodes."""

    def out_channels(self, graph: Graph, targets: Tensor) -> int:
        return 1 if targets.ndim == 1 else targets.shape[1]

    def builtin_metrics(self, graph: Graph, targets: list[Tensor]) -> dict[str, Metric]:
        """Given the targets of the training, validation and test parts. The main one leads."""
        return {}

    def answers(self, output: Tensor, targets: Tensor) -> Arrays:
        """What `predict` answers from: `values`, or `probabilities`."""
        return {"values": output.numpy()}

    def baseline(self, graph: Graph, train_targets: Tensor) -> tuple[str, Tensor] | None:
        """The name of the plainest answer, and the row of output that gives it."""
        return None

    def has_target(self, targets: Tensor) -> Tensor:
        return ~targets.reshape(len(targets), -1).isnan().any(1)

    def scale(self, train_targets: Tensor) -> tuple[Tensor, Tensor] | None:
        """A centre and a unit. The network and `loss` work in that unit, and nothing else does."""
        return None

    def describe(self, data: Any, answers: Arrays, rows: np.ndarray) -> dict[str, Any]:
        """What the report shows of the `answers` for the test `rows`."""
        return {}

    def divide(self, graph: Graph) -> Iterator[Split]:
        targets = torch.as_tensor(self.targets(graph))
        known = self.has_target(targets).numpy()
        one_class = replace(graph, labels=np.where(known, 0, UNLABELLED), classes=["known"])
        return (self.split_of(graph, targets, parts) for parts in self.partitions(one_class))

    def split_of(self, data: Any, targets: Tensor, parts: Partition) -> Split:
        if self.inductive and data.kind != "graph":
            raise UserError(
                "task.inductive is for one graph. Here, nothing held out is seen anyway."
            )
        of_nodes = InductiveSplit if self.inductive else NodeSplit
        kinds: dict[str, Any] = {"graph": of_nodes, "graphs": GraphsSplit, "texts": TextSplit}
        return kinds[data.kind](self, data, targets, parts)
