"""The closed-form part of `hetero_link`'s ranking, on a scale that suits its learned part."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.contracts.values import Natural, NonNegative
from embedlab.kernels.sparse import SparseMatrix
from embedlab.models.recommend.choosing import climb
from embedlab.models.recommend.item_filter import ItemFilter, PowersOrAuto, Rank, Ridge

Weight = NonNegative | Literal["auto"]

_POPULAR = 1000  # the items on which a user's low-rank scores are measured
_BEST = 20
_WEIGHTS, _FIRST_WEIGHT = [0.0, *(1.5 * 2.0**step for step in range(-3, 5))], 1.5


class RankingPath(ItemFilter):
    """The filter, scaled so that each user's twenty best unseen items score about `weight`.

    Short learned vectors blur who exactly rated what, and this keeps it.
    """

    sized_by_rank = "basis", "core"
    popular: Tensor
    peaks: Tensor  # the mean of each item's twenty highest weights
    weight: Tensor

    def __init__(
        self,
        shape: tuple[int, int],
        rank: Rank,
        neighbours: Natural,
        ridge: Ridge,
        powers: PowersOrAuto,
        weight: Weight,
    ) -> None:
        super().__init__(shape, rank, neighbours, ridge, powers)
        self.chooses_weight = weight == "auto"
        self.register_buffer("popular", torch.arange(min(shape[1], _POPULAR)))
        self.register_buffer("peaks", torch.zeros(shape[1]))
        self.register_buffer("weight", torch.tensor(_FIRST_WEIGHT if weight == "auto" else weight))

    def fit(self, history: csr_array) -> float:
        unexplained = super().fit(history)
        self.popular.copy_(torch.tensor(np.argsort(-history.sum(0), kind="stable")[:_POPULAR]))
        if most := self.weights.shape[1]:
            self.peaks = self.weights.topk(min(_BEST, most), sorted=False).values.mean(1)
        return unexplained

    def tune(self, score: Callable[[], float]) -> None:
        if self.chooses_weight:
            climb(_WEIGHTS, _FIRST_WEIGHT, self.weight.fill_, score)
        super().tune(score)

    def settings(self) -> dict[str, Any]:
        own = super().settings() | {"weight": round(self.weight.item(), 3)}
        return {f"path_{name}": value for name, value in own.items()}

    def users(self, edges: csr_array) -> Tensor:
        vectors = super().users(edges)
        seen = vectors.new_tensor(edges[:, self.popular.cpu().numpy()].toarray())
        scores = vectors[:, 1:] @ self.basis[self.popular].T * (1 - seen)
        best = scores.topk(min(_BEST, scores.shape[1])).values.mean(1, keepdim=True)
        level = best.maximum(scores.abs().mean(1, keepdim=True))
        squares = SparseMatrix.from_scipy(edges, vectors.device) @ self.peaks[:, None].square()
        return vectors * (self.weight / (level + self.slope * squares.sqrt()).clamp_min(1e-4))
