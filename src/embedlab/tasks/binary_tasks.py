"""`task=classify` on several yes-or-no targets a row, any of which may be blank."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from embedlab.contracts.data import LabelledData
from embedlab.contracts.metric import Metric
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError
from embedlab.tasks.charts import describe_roc
from embedlab.tasks.metrics import auc, fraction
from embedlab.tasks.node_task import NodeTask


@dataclass(frozen=True, kw_only=True)
class BinaryTasks(NodeTask):
    def targets(self, data: LabelledData) -> Tensor:
        return torch.tensor(data.numbers(), dtype=torch.float32)

    def has_target(self, targets: Tensor) -> Tensor:
        return ~targets.isnan().all(1)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        is_known = (~target.isnan()).float()
        total = binary_cross_entropy_with_logits(
            output, target.nan_to_num(), is_known, reduction="sum"
        )
        return total / is_known.sum()

    def builtin_metrics(self, data: LabelledData, targets: list[Tensor]) -> dict[str, Metric]:
        if any(len(part) and not _has_both(part).any() for part in targets):
            raise UserError("In one part of the split, no target has both a 0 and a 1 to score.")
        return {"auc": fraction(mean_auc), "ap": fraction(mean_average_precision)}

    def answers(self, output: Tensor, targets: Tensor) -> Arrays:
        return {"probabilities": output.sigmoid().numpy()}

    def baseline(self, data: LabelledData, train_targets: Tensor) -> tuple[str, Tensor]:
        return "each target's share", train_targets.nanmean(0).nan_to_num(0.5).logit(1e-6)

    def describe(self, data: LabelledData, answers: Arrays, rows: np.ndarray) -> dict[str, Any]:
        return describe_roc(answers["probabilities"], data.numbers()[rows])


def mean_auc(logits: Tensor, targets: Tensor) -> Tensor:
    return torch.stack([auc(*task) for task in _tasks(logits, targets)]).mean()


def mean_average_precision(logits: Tensor, targets: Tensor) -> Tensor:
    from sklearn.metrics import average_precision_score

    tasks = _tasks(logits.cpu(), targets.cpu())
    return torch.tensor([average_precision_score(truth, scores) for scores, truth in tasks]).mean()


def _has_both(targets: Tensor) -> Tensor:
    return (targets == 0).any(0) & (targets == 1).any(0)


def _tasks(logits: Tensor, targets: Tensor) -> list[tuple[Tensor, Tensor]]:
    """As in OGB: those with both answers, each without its blanks."""
    scored = _has_both(targets)
    columns = zip(logits.T[scored], targets.T[scored], strict=True)
    return [(scores[~truth.isnan()], truth[~truth.isnan()]) for scores, truth in columns]
