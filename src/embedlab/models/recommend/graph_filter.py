"""A recommender that learns no parameter: a low-pass filter on the graph between items."""

from collections.abc import Callable

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import pad

from embedlab.contracts.model import Factors, Model, Step, Tensors
from embedlab.contracts.ratings import TrainingRatings
from embedlab.contracts.values import Natural
from embedlab.models.recommend.closed_form import with_packed
from embedlab.models.recommend.item_filter import ItemFilter, PowersOrAuto, Rank, Ridge

_EMBEDDING_DIM = 64


class GraphFilter(Model):
    """Of the family of GF-CF (Shen et al. 2021). `ItemFilter` has the formula."""

    kind = "ratings"
    tasks = ("link",)

    def __init__(
        self,
        data: TrainingRatings,
        *,
        rank: Rank,
        neighbours: Natural,
        ridge: Ridge,
        powers: PowersOrAuto,
    ) -> None:
        super().__init__()
        self.history = data.history
        self.path = ItemFilter(data.history.shape, rank, neighbours, ridge, powers)

    def step(self, batch: object, progress: float) -> Step:
        return Step(self.path.fit(self.history))

    def tune(self, score: Callable[[], float]) -> None:
        self.path.tune(score)

    def refit(self, history: csr_array) -> None:
        self.path.fit(history)

    def factors(self, history: csr_array) -> Factors:
        return Factors(
            lambda rows: self.path.users(history[rows]),
            self.path.items(),
            ends_with_weight="path.basis",
            item_weights=self.path.item_weights(history, column=0),
            users_are_independent=True,
        )

    def embeddings(self) -> Tensor:
        """The items along the filter's leading directions, and then a constant.

        Rare items have short vectors. The constant keeps them from lying near others by chance.
        """
        values, rotation = torch.linalg.eigh(self.path.core)
        vectors = self.path.basis @ (rotation * values.sqrt())[:, : _EMBEDDING_DIM - 1]
        return pad(vectors, (0, 1), value=vectors.square().sum(1).mean().sqrt().item())

    def details(self) -> dict[str, object]:
        return {"tuned": self.path.settings()}

    def saved_weights(self) -> Tensors:
        return with_packed(self.state_dict(), "path.basis")
