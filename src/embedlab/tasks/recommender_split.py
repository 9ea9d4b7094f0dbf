"""What ranking items and predicting ratings share."""

from abc import abstractmethod
from math import ceil

import numpy as np
import torch

from embedlab.contracts.data import Partition, digest
from embedlab.contracts.model import Factors, Model, Tensors
from embedlab.contracts.ratings import Ratings, TrainingRatings
from embedlab.contracts.results import Baseline, Evaluation
from embedlab.contracts.sparse_weights import packed
from embedlab.contracts.task import Split
from embedlab.tasks.item_scores import CHUNK_USERS
from embedlab.tasks.metrics import append
from embedlab.tasks.rating_splits import context_without

_MOST_STORED = 2**24  # values of user vectors; above that, a query computes them


class RecommenderSplit(Split):
    """A user's history is the training edges at validation, and those plus validation at test.

    What a model solves in closed form may use the same edges. What it learns has training's alone.
    `is_used` marks the rows that are learned from and scored: for ranking, the likes.
    """

    stars: bool

    def __init__(self, data: Ratings, parts: Partition, is_used: np.ndarray) -> None:
        self.data, self.is_used, self.fingerprint = data, is_used, digest(parts)
        self.parts = Partition(*(rows[is_used[rows]] for rows in parts))
        with_val = np.sort(np.concatenate([parts.train, parts.val]))
        self.earlier_rows = {"val": parts.train, "test": with_val}
        self.histories = {
            part: data.matrix(rows[is_used[rows]], self.stars)
            for part, rows in self.earlier_rows.items()
        }
        times = None if data.time is None else data.time[self.parts.train]
        context = context_without(data, parts)
        self.train = TrainingRatings(self.histories["val"], self.stars, context, times)

    @abstractmethod
    def score(self, factors: Factors, part: str) -> Tensors:
        """On "val" or "test"."""

    @abstractmethod
    def tuning_score(self, factors: Factors) -> float:
        """A quick score on validation, where higher is better."""

    @abstractmethod
    def plainest_scores(self) -> tuple[str, np.ndarray]:
        """The baseline's name, and its score for each item, the same for all users."""

    def discard_test(self) -> None:
        self.parts = self.parts.without_test()

    def evaluate(self, model: Model) -> Evaluation:
        evaluation = Evaluation({}, {}, details={"stars": self.stars})
        at_validation, at_test = self.histories["val"], self.histories["test"]
        if len(self.parts.val):
            model.tune(lambda: self.tuning_score(model.factors(at_validation)))
            append(evaluation.val, self.score(model.factors(at_validation), "val"))
            model.refit(at_test)
        if len(self.parts.test):
            append(evaluation.test, self.score(model.factors(at_test), "test"))
        self._store_factors(model, evaluation)
        return evaluation

    def _store_factors(self, model: Model, evaluation: Evaluation) -> None:
        """For queries, in which a user's history is all that the data holds."""
        factors = model.factors(self.data.matrix(np.flatnonzero(self.is_used), self.stars))
        items, size = factors.items, len(self.data.users)
        if size * items.shape[1] <= _MOST_STORED:
            chunks = np.array_split(np.arange(size), ceil(size / CHUNK_USERS))
            users = torch.cat(list(map(factors.users, chunks)))
            evaluation.outputs.update(packed("user_factors", users.cpu().numpy()))
        if factors.starts_with_embeddings and (embeddings := model.embeddings()) is not None:
            items = items[:, embeddings.shape[1] :]
            evaluation.details["starts_with_embeddings"] = True
        if name := factors.ends_with_weight:
            items = items[:, : -model.get_buffer(name).shape[1]]
            evaluation.details["ends_with_weight"] = name
        if sparse := factors.item_weights:
            evaluation.details["item_weights"] = {"name": sparse.name, "column": sparse.column}
        evaluation.outputs["item_factors"] = items.contiguous().cpu().numpy()

    def baseline(self) -> Baseline | None:
        if not len(self.parts.test):
            return None
        name, scores = self.plainest_scores()
        items = torch.from_numpy(scores).float()[:, None]
        factors = Factors(lambda users: torch.ones(len(users), 1), items)
        return Baseline(name, append({}, self.score(factors, "test")), len(self.parts.test))
