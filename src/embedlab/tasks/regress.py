"""`task=regress`: one number or several for each node or graph. A blank target is skipped."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedlab.console import log
from embedlab.contracts.data import LabelledData
from embedlab.contracts.metric import Metric
from embedlab.contracts.results import Arrays
from embedlab.contracts.task import Split
from embedlab.contracts.values import Function
from embedlab.errors import UserError
from embedlab.tasks.charts import describe_values
from embedlab.tasks.metrics import error
from embedlab.tasks.node_task import NodeTask


@dataclass(frozen=True, kw_only=True)
class Regress(NodeTask):
    def divide(self, data: Any) -> Iterator[Split]:
        if data.kind not in ("graph", "graphs"):
            raise UserError(f"task=regress is for nodes and graphs, and this data is {data.kind}.")
        if blank := int((~self.has_target(self.targets(data))).sum()):
            log.info(f"{blank:,} of the {len(data.names):,} have no target, and are only predicted")
        return super().divide(data)

    def targets(self, data: LabelledData) -> Tensor:
        return torch.tensor(data.numbers())

    def has_target(self, targets: Tensor) -> Tensor:
        return ~targets.isnan().all(1)

    def scale(self, train_targets: Tensor) -> tuple[Tensor, Tensor]:
        centre = train_targets.nanmean(0)
        if centre.isnan().any():
            place = int(centre.isnan().nonzero()[0]) + 1
            raise UserError(f"Target {place} of {len(centre)} is blank in every training row.")
        spread = (train_targets - centre).square().nanmean(0).sqrt()
        return centre, torch.where(spread > 0, spread, 1)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        is_known = ~target.isnan()
        return ((output - target.nan_to_num()).square() * is_known).sum() / is_known.sum()

    def builtin_metrics(self, data: LabelledData, targets: list[Tensor]) -> dict[str, Metric]:
        explained = Metric(Function(r2), higher_is_better=True)
        return {"rmse": error(rmse), "mae": error(mae), "r2": explained}

    def baseline(self, data: LabelledData, train_targets: Tensor) -> tuple[str, Tensor]:
        return "the mean", train_targets.nanmean(0)

    def describe(self, data: LabelledData, answers: Arrays, rows: np.ndarray) -> dict[str, Any]:
        return describe_values(answers["values"], data.numbers()[rows])


# Each is the mean over the targets, as in OGB.
def rmse(output: Tensor, target: Tensor) -> Tensor:
    return (output - target).square().nanmean(0).sqrt().nanmean()


def mae(output: Tensor, target: Tensor) -> Tensor:
    return (output - target).abs().nanmean(0).nanmean()


def r2(output: Tensor, target: Tensor) -> Tensor:
    """As in scikit-learn, a target that never varies scores 0 unless it is met exactly."""
    left, total = ((guess - target).square().nanmean(0) for guess in (output, target.nanmean(0)))
    return torch.where(total == 0, (left == 0).double(), 1 - left / total).nanmean()
