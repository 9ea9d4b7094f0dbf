"""Scoring a recommender: by ranking held-out items, or by predicting their stars."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.contracts.data import Partition
from embedlab.contracts.model import Factors, Model, Tensors
from embedlab.contracts.ratings import Ratings, TrainingRatings
from embedlab.contracts.results import Evaluation, Series
from embedlab.contracts.task import Split, Task
from embedlab.errors import UserError
from embedlab.tasks.metrics import auc, nth_unused, ranking_scores
from embedlab.tasks.rating_splits import EdgeSplitter, context_without

_CHUNK_SCORES = 2**23  # so that no users-by-items matrix is held whole
_CHUNK_USERS = 2048
_USERS_EACH_EPOCH = 2000
_MOST_STORED = 2**24  # values of user vectors; above that, a query computes them


class RecommenderSplit(Split):
    """A user's history is the training edges at validation, and those plus validation at test."""

    stars: bool

    def __init__(self, data: Ratings, parts: Partition, rng: np.random.Generator) -> None:
        self.data, self.parts, self.rng = data, parts, rng
        history = data.matrix(parts.train, self.stars)
        times = None if data.time is None else data.time[parts.train]
        self.train = TrainingRatings(history, self.stars, context_without(data, parts), times)
        self.history = history

    @abstractmethod
    def score(self, factors: Factors, history: csr_array, held: np.ndarray) -> Tensors: ...

    def discard_test(self) -> None:
        self.parts = self.parts.without_test()

    def evaluate(self, model: Model) -> Evaluation:
        train, val, test = self.parts
        later = self.data.matrix(np.sort(np.concatenate([train, val])), self.stars)

        def series(history: csr_array, held: np.ndarray) -> Series:
            scores = self.score(model.factors(history), history, held) if len(held) else {}
            return {metric: [value.item()] for metric, value in scores.items()}

        evaluation = Evaluation(series(self.history, val), series(later, test))
        users, items = model.factors(self.data.matrix(stars=self.stars))
        evaluation.outputs["item_factors"] = items.cpu().numpy()
        if len(self.data.users) * items.shape[1] <= _MOST_STORED:
            chunks = np.array_split(
                np.arange(len(self.data.users)), 1 + len(self.data.users) // _CHUNK_USERS
            )
            evaluation.outputs["user_factors"] = torch.cat(list(map(users, chunks))).cpu().numpy()
        evaluation.details["stars"] = self.stars
        self.add_baseline(evaluation, later)
        return evaluation

    def add_baseline(self, evaluation: Evaluation, history: csr_array) -> None:
        """Score the plainest model on the same test part, for the report to show."""
        if len(self.parts.test):
            items = torch.from_numpy(self.baseline()).float()[:, None]
            factors = Factors(lambda users: torch.ones(len(users), 1), items)
            scores = self.score(factors, history, self.parts.test)
            evaluation.details["baseline"] = {name: score.item() for name, score in scores.items()}

    @abstractmethod
    def baseline(self) -> np.ndarray:
        """A score for each item, the same for all users."""


def pair_scores(factors: Factors, user: np.ndarray, item: np.ndarray) -> Tensor:
    """`user` is sorted, so that each user's vector is computed about once."""
    size = max(1, min(_CHUNK_SCORES // factors.items.shape[1], 8 * _CHUNK_USERS))
    scores = []
    for start in range(0, len(user), size):
        users, places = np.unique(user[start : start + size], return_inverse=True)
        scores.append(
            (factors.users(users)[places] * factors.items[item[start : start + size]]).sum(1)
        )
    return torch.cat(scores)


class RankingSplit(RecommenderSplit):
    stars = False

    def __init__(self, data: Ratings, parts: Partition, rng: np.random.Generator) -> None:
        super().__init__(data, parts, rng)
        # Two pairs for each held-out edge that are no edge in any part, and are never reused.
        edges = data.user.astype(np.int64) * len(data.items) + data.item
        free = len(data.users) * len(data.items) - len(edges)
        held = len(parts.val) + len(parts.test)
        pairs = nth_unused(edges, rng.choice(free, min(2 * held, free), replace=False))
        val, test = np.split(pairs, [len(pairs) * len(parts.val) // max(held, 1)])
        self.non_edges = {id(parts.val): np.sort(val), id(parts.test): np.sort(test)}
        users = np.unique(data.user[parts.val])
        sample = rng.choice(users, min(len(users), _USERS_EACH_EPOCH), replace=False)
        self.sample = data.matrix(parts.val[np.isin(data.user[parts.val], sample)])

    def validate(self, model: Model, device: torch.device) -> Tensors:
        if not self.sample.nnz:
            return {}
        return self._rank(model.factors(self.history), self.history, self.sample)

    def score(self, factors: Factors, history: csr_array, held: np.ndarray) -> Tensors:
        scores = self._rank(factors, history, self.data.matrix(held))
        if len(non_edges := self.non_edges[id(held)]):
            positives = pair_scores(factors, self.data.user[held], self.data.item[held])
            negatives = pair_scores(factors, *np.divmod(non_edges, len(self.data.items)))
            scores["auc"] = auc(positives, negatives)
        return scores

    def baseline(self) -> np.ndarray:
        return np.bincount(self.history.indices, minlength=len(self.data.items))

    def _rank(self, factors: Factors, history: csr_array, held: csr_array) -> Tensors:
        users = np.flatnonzero(np.diff(held.indptr))
        size = max(1, min(_CHUNK_SCORES // len(factors.items), _CHUNK_USERS))
        totals = factors.items.new_zeros(2, dtype=torch.float64)
        for start in range(0, len(users), size):
            chunk = users[start : start + size]
            scores = factors.users(chunk) @ factors.items.T
            seen, wanted = (
                torch.as_tensor(np.stack(matrix[chunk].tocoo().coords), device=scores.device).long()
                for matrix in (history, held)
            )
            scores[seen[0], seen[1]] = -torch.inf
            totals += ranking_scores(scores, wanted[0], wanted[1], 20).sum(1)
        return dict(zip(("recall@20", "ndcg@20"), totals / len(users), strict=True))


class StarsSplit(RecommenderSplit):
    stars = True

    def validate(self, model: Model, device: torch.device) -> Tensors:
        if not len(self.parts.val):
            return {}
        return self.score(model.factors(self.history), self.history, self.parts.val)

    def score(self, factors: Factors, history: csr_array, held: np.ndarray) -> Tensors:
        assert self.data.rating is not None
        scale = float(self.history.data.min()), float(self.history.data.max())
        guesses = pair_scores(factors, self.data.user[held], self.data.item[held]).clamp(*scale)
        errors = guesses - torch.as_tensor(self.data.rating[held], device=guesses.device)
        return {"rmse": errors.square().mean().sqrt(), "mae": errors.abs().mean()}

    def baseline(self) -> np.ndarray:
        """Each item's mean, counting the overall mean as one more rating."""
        items, stars, size = self.history.indices, self.history.data, len(self.data.items)
        return (np.bincount(items, stars, size) + stars.mean()) / (
            np.bincount(items, None, size) + 1
        )


@dataclass(frozen=True, kw_only=True)
class Rating(EdgeSplitter, Task):
    name = "rating"

    def divide(self, data: Ratings) -> Iterator[Split]:
        if data.rating is None:
            raise UserError(
                "task=rating needs ratings, and the data has none. "
                "Use task=link, or name their column with dataset.columns.rating."
            )
        return (StarsSplit(data, *drawn) for drawn in self.partitions(data))
