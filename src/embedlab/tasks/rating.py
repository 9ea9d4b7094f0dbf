"""`task=rating`: predicting the rating that a user gives an item."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from embedlab.contracts.data import Partition
from embedlab.contracts.metric import Metric
from embedlab.contracts.model import Factors, Model, Tensors
from embedlab.contracts.ratings import Ratings
from embedlab.contracts.results import Evaluation
from embedlab.contracts.task import Split, Task
from embedlab.errors import UserError
from embedlab.tasks.charts import describe_values
from embedlab.tasks.item_scores import pair_scores
from embedlab.tasks.metrics import compute, error, mae, rmse
from embedlab.tasks.rating_splits import EdgeSplitter
from embedlab.tasks.recommender_split import RecommenderSplit


@dataclass(frozen=True, kw_only=True)
class Rating(EdgeSplitter, Task):
    def divide(self, data: Ratings) -> Iterator[Split]:
        if data.rating is None:
            raise UserError(
                "task=rating needs ratings, and the data has none. "
                "Use task=link, or name their column with dataset.columns.rating."
            )
        return (RatingSplit(data, parts, self.metrics) for parts, _ in self.partitions(data))


class RatingSplit(RecommenderSplit):
    stars = True
    monitor = "rmse"

    def __init__(self, data: Ratings, parts: Partition, metrics: dict[str, Metric]) -> None:
        super().__init__(data, parts, np.ones(len(data.user), bool))
        self.metrics = {"rmse": error(rmse), "mae": error(mae)} | metrics
        self.styles = {name: metric.style for name, metric in self.metrics.items()}

    def validate(self, model: Model, device: torch.device, monitor: str) -> Tensors:
        if not len(self.parts.val):
            return {}
        return self.score(model.factors(self.histories["val"]), "val")

    def score(self, factors: Factors, part: str) -> Tensors:
        return compute(self.metrics, *self._predicted_and_true(factors, getattr(self.parts, part)))

    def evaluate(self, model: Model) -> Evaluation:
        evaluation = super().evaluate(model)
        if len(test := self.parts.test):
            stars = self._predicted_and_true(model.factors(self.histories["test"]), test)
            evaluation.details.update(describe_values(*(column.cpu().numpy() for column in stars)))
        return evaluation

    def _predicted_and_true(self, factors: Factors, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        data, known = self.data, self.train.history.data
        assert data.rating is not None
        predicted = pair_scores(factors, data.user[rows], data.item[rows])
        predicted = predicted.clamp(float(known.min()), float(known.max()))
        return predicted, predicted.new_tensor(data.rating[rows])

    def tuning_score(self, factors: Factors) -> float:
        return -self.score(factors, "val")["rmse"].item()

    def plainest_scores(self) -> tuple[str, np.ndarray]:
        """The overall mean counts as one more rating of each item."""
        history, size = self.train.history, len(self.data.items)
        totals = np.bincount(history.indices, history.data, size) + history.data.mean()
        return "the item's mean", totals / (np.bincount(history.indices, None, size) + 1)
