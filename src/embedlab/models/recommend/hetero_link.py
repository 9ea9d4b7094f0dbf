"""A heterogeneous GNN that recommends. A user is described by their items, so new users work."""

from collections.abc import Callable
from math import ceil

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding, pad

from embedlab.contracts.model import Batches, Factors, GradientModel, Plan, Sampling, Tensors
from embedlab.contracts.ratings import TrainingRatings
from embedlab.contracts.values import Count, Fraction, Natural, NonNegative, Positive
from embedlab.kernels.entries import Entries, RowPicker
from embedlab.kernels.transfer import upload
from embedlab.limits import require_memory
from embedlab.models.recommend.bayesian_als import BayesianALS, Share
from embedlab.models.recommend.closed_form import with_packed
from embedlab.models.recommend.hetero_encoder import HeteroEncoder
from embedlab.models.recommend.hetero_inputs import (
    EncoderInputs,
    both_ways,
    encoder_inputs,
    sample_raters,
)
from embedlab.models.recommend.item_filter import PowersOrAuto, Rank, Ridge
from embedlab.models.recommend.ranking_head import RankingHead
from embedlab.models.recommend.ranking_path import RankingPath, Weight
from embedlab.models.recommend.rating_head import RatingHead
from embedlab.models.recommend.sampled import link_batches

_MOST_STEPS = 150  # for one pass over the users; more users make larger batches


class HeteroLink(GradientModel):
    """Each step hides a fresh random share of some users' edges, and predicts it from the rest.

    To those learned scores it adds a `path` that is solved in closed form.
    """

    kind = "ratings"
    tasks = ("link", "rating")
    can_sample = replayable = True
    raters: Tensor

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
        path_rank: Rank,
        path_neighbours: Natural,
        path_ridge: Ridge,
        path_powers: PowersOrAuto,
        path_weight: Weight,
        als_rank: Count,
        als_share: Share,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(lr, weight_decay)
        self.history, self.context = data.history, data.context
        self.hidden_share, self.steps = hidden_share, steps
        self.active_users = np.flatnonzero(np.diff(data.history.indptr))
        num_users = len(self.active_users)
        self.batch_size = min(max(batch_size, num_users // _MOST_STEPS), num_users)
        scores = 2 * self.batch_size * min(negatives, data.history.shape[1])
        require_memory(40 * (dim * (sum(data.context.sizes) + dim) + scores), "This recommender")
        self.register_buffer("raters", sample_raters(data.history, raters))
        self.encoder = HeteroEncoder(
            data.context.sizes,
            {kind: x.shape[1] for kind, x in data.context.features.items()},
            [(source, target) for source, target, _ in both_ways(data.context)],
            dim,
            init,
            tastes=raters > 0,
        )
        self.accelerate = True
        self._inputs: dict[torch.device, EncoderInputs] = {}
        self.head: RankingHead | RatingHead = (
            RatingHead(data, dim, init)
            if data.stars
            else RankingHead(data, dim, temperature, negatives, session_window, session_weight)
        )
        self.path: BayesianALS | RankingPath | None = None
        if data.stars and als_share:
            self.path = BayesianALS(data.history, als_rank, als_share)
        elif path_weight and not data.stars:
            self.path = RankingPath(
                data.history.shape, path_rank, path_neighbours, path_ridge, path_powers, path_weight
            )

    def inputs(self) -> EncoderInputs:
        """The encoder's arguments. They are made on first use, after any saved raters are back."""
        if self.device not in self._inputs:
            self._inputs[self.device] = encoder_inputs(self.context, self.raters, self.accelerate)
        return self._inputs[self.device]

    def start(self, plan: Plan) -> None:
        super().start(plan)
        self.accelerate = plan.accelerate
        self.pick = RowPicker(self.history, np.diff(self.history.indptr) > 0, self.device)
        self.head.start()
        self.refit(self.history)

    def refit(self, history: csr_array) -> None:
        if self.path is not None:
            self.path.fit(history)

    def tune(self, score: Callable[[], float]) -> None:
        if self.path is not None:
            self.path.tune(score)

    def batches(self, epoch: int) -> Batches:
        """At least `steps`, and at least one pass over the users."""
        return self._sampled(self.plan.sampling) if self.plan.sampling else self._user_batches()

    def _user_batches(self) -> Batches:
        """All of one size: the last of a pass is filled up with users from its first."""
        steps_a_pass = ceil(len(self.active_users) / self.batch_size)
        shape = steps_a_pass, ceil(len(self.active_users) / steps_a_pass)
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        passes = [
            np.resize(rng.permutation(self.active_users), shape)
            for _ in range(ceil(self.steps / steps_a_pass))
        ]
        batches = upload(np.vstack(passes), self.device)
        return Batches(batches[:, None], len(batches))

    def _sampled(self, sampling: Sampling) -> Batches:
        items, total = link_batches(self.history, sampling)
        device = self.device
        moved = (
            (upload(users, device).long(), [Entries.from_scipy(part, device) for part in parts])
            for users, *parts in items
        )
        return Batches(moved, total)

    def loss(self, users: Tensor, sampled: list[Entries] | None = None) -> Tensor:
        shown, hidden = sampled or self._hide_some(self.pick(users))
        # These users' edges are being predicted, so their tastes must not reach their items.
        profiles, items = self.encoder(*self.inputs(), masked_users=users)
        profiles = None if profiles is None else embedding(users, profiles)
        return self.head.loss(profiles, items, shown, hidden)

    def _hide_some(self, edges: Entries) -> tuple[Entries, Entries]:
        is_hidden = torch.rand_like(edges.values) < self.hidden_share
        return edges.where(~is_hidden), edges.where(is_hidden)

    def factors(self, history: csr_array) -> Factors:
        profiles, vectors = self.encoder(*self.inputs())
        if profiles is not None:  # a new user's is zero
            profiles = pad(profiles, (0, 0, 0, history.shape[0] - len(profiles)))
        path, (head_users, items) = self.path, self.head.factors(vectors)

        def users(rows: np.ndarray) -> Tensor:
            edges = history[rows]
            learned = head_users(
                None if profiles is None else profiles[rows], Entries.from_scipy(edges, self.device)
            )
            if isinstance(path, BayesianALS):  # two estimates of a rating are averaged
                learned = learned * (1 - path.weight)
            return learned if path is None else torch.cat([learned, path.users(edges)], 1)

        factors = Factors(
            users,
            items if path is None else torch.cat([items, path.items()], 1),
            starts_with_embeddings=isinstance(self.head, RankingHead),
            users_are_independent=True,
        )
        if not isinstance(path, RankingPath):
            return factors
        sparse = path.item_weights(history, column=items.shape[1])
        return factors._replace(ends_with_weight="path.basis", item_weights=sparse)

    def embeddings(self) -> Tensor:
        return self.encoder(*self.inputs())[1]

    def notes(self) -> list[str]:
        return ["Accelerated: sparse products"] if self.accelerate else []

    def details(self) -> dict[str, object]:
        return {} if self.path is None else {"tuned": self.path.settings()}

    def saved_weights(self) -> Tensors:
        weights = self.state_dict()
        return with_packed(weights, "path.basis") if "path.basis" in weights else weights

    def restore(self, weights: Tensors) -> None:
        if self.path is not None:  # its rank followed from the training part, which is gone
            for name in self.path.sized_by_rank:
                self.path.register_buffer(name, weights[f"path.{name}"])
        super().restore(weights)

    def initialize_from(self, weights: Tensors) -> None:
        """Only what is learned. The buffers describe this run's own training edges."""
        theirs = {name: weight for name, weight in weights.items() if not name.startswith("path.")}
        self.load_state_dict(theirs | dict(self.named_buffers()))

    def decay(self, parameter_name: str) -> float:
        return 0.0 if parameter_name.startswith("head.gains") else self.weight_decay
