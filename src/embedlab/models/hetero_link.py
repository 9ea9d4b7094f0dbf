"""A heterogeneous GNN that recommends. A user is described by their items, so new users work."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.contracts.model import Batches, Factors, GradientModel, Plan, Step
from embedlab.contracts.ratings import TrainingRatings
from embedlab.contracts.values import Count, Fraction, Natural, NonNegative, Positive
from embedlab.limits import require_memory
from embedlab.models.hetero_encoder import HeteroEncoder
from embedlab.models.hetero_heads import RankingHead, StarsHead
from embedlab.models.recommenders import select, with_new_users
from embedlab.models.sampled import link_batches
from embedlab.models.spectral_path import SpectralPath

_MOST_STEPS = 150  # for one pass over the users; more users make larger batches


class HeteroLink(GradientModel):
    """Each step hides a fresh random share of some users' edges, and predicts it from the rest."""

    kind = "ratings"
    tasks = ("link", "rating")
    can_sample = True

    def __init__(
        self,
        data: TrainingRatings,
        *,
        dim: Count,
        raters: Natural,
        init: Positive,
        hidden_share: Fraction,
        batch_size: Count,
        steps: Count,
        temperature: Positive,
        negatives: Count,
        session_window: Natural,
        session_weight: NonNegative,
        path_rank: Count,
        path_weight: NonNegative,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(lr, weight_decay)
        self.history, self.hidden_share, self.steps = data.history, hidden_share, steps
        self.active = np.flatnonzero(np.diff(data.history.indptr))
        self.batch_size = min(max(batch_size, len(self.active) // _MOST_STEPS), len(self.active))
        scores = 2 * self.batch_size * min(negatives, data.history.shape[1])
        require_memory(40 * (dim * (sum(data.context.sizes) + dim) + scores), "This recommender")
        self.encoder = HeteroEncoder(data, dim, raters, init)
        self.head: RankingHead | StarsHead = (
            StarsHead(data, dim, init)
            if data.stars
            else RankingHead(data, dim, temperature, negatives, session_window, session_weight)
        )
        self.path = None
        if path_weight and not data.stars:
            self.path = SpectralPath(data, path_rank, path_weight)

    def start(self, plan: Plan) -> None:
        super().start(plan)
        if self.path is not None:
            self.path.fit()

    def batches(self, epoch: int) -> Batches:
        """At least `steps`, and at least one pass over the users."""
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        if self.plan.sampling:
            sampled, total = link_batches(self.history, self.plan.sampling)
            return Batches(
                ((step / total, *parts, rng) for step, parts in enumerate(sampled)), total
            )
        a_pass = -(-len(self.active) // self.batch_size)
        total = -(-self.steps // a_pass) * a_pass

        def draw() -> Iterator[tuple[Any, ...]]:
            for step in range(total):
                if step % a_pass == 0:
                    groups = np.array_split(rng.permutation(self.active), a_pass)
                users = groups[step % a_pass]
                edges = self.history[users]
                hidden = rng.random(edges.nnz, np.float32) < self.hidden_share
                yield step / total, users, select(edges, ~hidden), select(edges, hidden), rng

        return Batches(draw(), total)

    def step(self, batch: tuple[Any, ...], epoch: float) -> Step:
        return super().step(batch[1:], epoch + batch[0])

    def loss(
        self, users: np.ndarray, shown: csr_array, hidden: csr_array, rng: np.random.Generator
    ) -> Tensor:
        rows = torch.as_tensor(users, dtype=torch.int64, device=self.device)
        own, items = self.encoder(silent=rows)
        return self.head.loss(None if own is None else own[rows], items, shown, hidden, rng)

    def factors(self, history: csr_array) -> Factors:
        own, items = self.encoder()
        own = None if own is None else with_new_users(own, history.shape[0])
        learned, items = self.head.factors(items)

        def users(rows: np.ndarray) -> Tensor:
            edges = history[rows]
            vectors = learned(None if own is None else own[rows], edges)
            return vectors if self.path is None else torch.cat([vectors, self.path.users(edges)], 1)

        return Factors(
            users, items if self.path is None else torch.cat([items, self.path.basis], 1)
        )

    def embeddings(self) -> Tensor:
        return self.encoder()[1]

    def decay(self, parameter_name: str) -> float:
        return 0.0 if parameter_name.startswith("head.gains") else self.weight_decay
