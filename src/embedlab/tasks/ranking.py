"""Scoring a recommender by where it ranks a user's held-out items."""

import numpy as np
import torch
from scipy.sparse import csr_array

from embedlab.contracts.data import Partition
from embedlab.contracts.metric import FRACTION, Metric
from embedlab.contracts.model import Factors, Model, Tensors
from embedlab.contracts.ratings import Ratings
from embedlab.contracts.results import Evaluation
from embedlab.errors import UserError
from embedlab.tasks.item_scores import mean_ranking_scores, pair_scores
from embedlab.tasks.metrics import auc, compute, fraction
from embedlab.tasks.recommender_split import RecommenderSplit
from embedlab.tasks.splits import nth_unused

_USERS_EACH_EPOCH = 2000
_TOP = 20
_RANKING_METRICS = f"recall@{_TOP}", f"ndcg@{_TOP}"


class RankingSplit(RecommenderSplit):
    """Ratings below `min_rating` are no links. Their items are seen, and so are not ranked."""

    stars = False
    monitor = f"ndcg@{_TOP}"

    def __init__(
        self,
        data: Ratings,
        parts: Partition,
        metrics: dict[str, Metric],
        min_rating: float | None,
        rng: np.random.Generator,
    ) -> None:
        is_liked = np.ones(len(data.user), bool)
        if min_rating is not None and data.rating is not None:
            is_liked = data.rating >= min_rating
        super().__init__(data, parts, is_liked)
        if not len(self.parts.train):
            raise UserError("The split leaves no like to train on.")
        self.min_rating, self.metrics = min_rating, {"auc": fraction(auc)} | metrics
        self.styles = dict.fromkeys(_RANKING_METRICS, FRACTION)
        self.styles |= {name: metric.style for name, metric in self.metrics.items()}
        self.seen = {part: data.matrix(rows) for part, rows in self.earlier_rows.items()}
        self.negatives = self._draw_negatives(rng)
        val = self.parts.val
        users = np.unique(data.user[val])
        sample = rng.choice(users, min(len(users), _USERS_EACH_EPOCH), replace=False)
        self.sample = data.matrix(val[np.isin(data.user[val], sample)])

    def validate(self, model: Model, device: torch.device, monitor: str) -> Tensors:
        if not self.sample.nnz:
            return {}
        factors = model.factors(self.histories["val"])
        scores = self._rank(factors, self.seen["val"], self.sample)
        return scores | self._score_pairs(factors, "val") if monitor in self.metrics else scores

    def score(self, factors: Factors, part: str) -> Tensors:
        held = self.data.matrix(getattr(self.parts, part))
        return self._rank(factors, self.seen[part], held) | self._score_pairs(factors, part)

    def tuning_score(self, factors: Factors) -> float:
        return mean_ranking_scores(factors, self.seen["val"], self.sample, _TOP).sum().item()

    def evaluate(self, model: Model) -> Evaluation:
        evaluation = super().evaluate(model)
        evaluation.details["min_rating"] = self.min_rating
        return evaluation

    def plainest_scores(self) -> tuple[str, np.ndarray]:
        return "popularity", np.bincount(self.train.history.indices, None, len(self.data.items))

    def _draw_negatives(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Two pairs for each held-out edge that are no edge in any part, and are never reused."""
        data, (_, val, test) = self.data, self.parts
        edges = data.user.astype(np.int64) * len(data.items) + data.item
        free, held = len(data.users) * len(data.items) - len(edges), len(val) + len(test)
        pairs = nth_unused(edges, rng.choice(free, min(2 * held, free), replace=False))
        for_val, for_test = np.split(pairs, [len(pairs) * len(val) // max(held, 1)])
        if data.test_non_edges is not None and np.array_equal(test, self._given_test()):
            for_test = data.test_non_edges[0] * len(data.items) + data.test_non_edges[1]
        return {"val": np.sort(for_val), "test": np.sort(for_test)}

    def _given_test(self) -> np.ndarray:
        assert self.data.partition is not None
        return self.data.partition.test[self.is_used[self.data.partition.test]]

    def _score_pairs(self, factors: Factors, part: str) -> Tensors:
        if not len(self.negatives[part]):
            return {}
        held = getattr(self.parts, part)
        size = len(self.data.items)
        edges = self.data.user[held].astype(np.int64) * size + self.data.item[held]
        pairs = np.concatenate([edges, self.negatives[part]])
        order = np.argsort(pairs, kind="stable")
        scores = pair_scores(factors, *np.divmod(pairs[order], size))
        is_edge = torch.as_tensor(order < len(edges), device=scores.device)
        return compute(self.metrics, scores, is_edge)

    def _rank(self, factors: Factors, seen: csr_array, held: csr_array) -> Tensors:
        scores = mean_ranking_scores(factors, seen, held, _TOP)
        return dict(zip(_RANKING_METRICS, scores, strict=True))
