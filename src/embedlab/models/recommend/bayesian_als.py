"""The closed-form part of `hetero_link`'s ratings: matrix factorisation by variational Bayes."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
from msgspec import Meta
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import pad

from embedlab.kernels.sparse import Pattern, SparseMatrix
from embedlab.limits import require_memory
from embedlab.models.recommend.choosing import climb

Share = Annotated[float, Meta(ge=0, le=1)] | Literal["auto"]

_SHARES, _FIRST_SHARE = [step / 10 for step in range(11)], 0.5
_WARM_SWEEPS = 8  # before the priors adapt, so that no factor is dropped before it has been found
_MOST_SWEEPS = 60
_WINDOW, _SETTLED = 8, 1e-3  # the fit ends when the noise moves by less, over that many sweeps
_FIRST_NOISE, _LEAST_NOISE = 0.5, 1e-3  # of the ratings' variance
_RATINGS_A_FACTOR, _FEWEST_FACTORS = 2.5, 4
_TASTES = 0.0, 0.25, 0.5, 0.75, 1.0
_ROWS = 4096  # solved at a time


class Side(NamedTuple):
    """The users or the items: a row holds a vector and then a bias, each with its uncertainty."""

    means: Tensor
    variances: Tensor


class BayesianALS(nn.Module):
    """mean + user's bias + item's bias + user · item (Lim and Teh 2007; Raiko et al. 2007).

    As in alternating least squares, each side is solved given the other. But the other side's
    uncertainty counts, and the noise and each factor's prior are estimated too. So there is no
    penalty to tune: factors that the data cannot support shrink to zero, and leave the biases.
    """

    sized_by_rank = "means", "variances", "priors"
    means: Tensor
    variances: Tensor
    priors: Tensor  # the variances of the users' columns, and of the items'
    noise: Tensor
    scale: Tensor  # the ratings' mean and deviation
    weight: Tensor  # this part's share of a prediction
    taste: Tensor  # how much the factors count, beside the biases

    def __init__(self, history: csr_array, most_factors: int, weight: Share) -> None:
        super().__init__()
        shape, rank = history.shape, min(most_factors, _supported_rank(history))
        require_memory(8 * (rank + 1) ** 2 * (max(shape) + _ROWS), f"{rank:,} factors")
        self.chooses_weight, items = weight == "auto", shape[1]
        prior = pad(torch.full((rank,), 0.5 * rank**-0.5), (0, 1), value=0.2)
        drawn = torch.randn(items, rank + 1, generator=torch.Generator().manual_seed(0))
        self.register_buffer("means", pad((drawn * prior.sqrt())[:, :-1], (0, 1)))
        self.register_buffer("variances", torch.zeros(items, rank + 1))
        self.register_buffer("priors", torch.stack([prior, prior]))
        self.register_buffer("noise", torch.tensor(_FIRST_NOISE))
        self.register_buffer("scale", torch.tensor([0.0, 1.0]))
        self.register_buffer("weight", torch.tensor(_FIRST_SHARE if weight == "auto" else weight))
        self.register_buffer("taste", torch.ones(()))

    def fit(self, history: csr_array) -> None:
        """From where an earlier fit ended, if there was one."""
        warm_sweeps = 0 if self.variances.any() else _WARM_SWEEPS
        self.scale = self.scale.new_tensor([history.data.mean(), history.data.std() or 1.0])
        by_user = self._standardized(history)
        by_item = by_user.transposed()
        noises = []
        for sweep in range(_MOST_SWEEPS):
            users, _ = self._solve(by_user, Side(self.means, self.variances), self.priors[0])
            (self.means, self.variances), errors = self._solve(by_item, users, self.priors[1])
            if sweep >= warm_sweeps:
                items = Side(self.means, self.variances)
                self.priors = torch.stack([_spread(users, by_user), _spread(items, by_item)])
                self.noise = (errors / history.nnz).clamp_min(_LEAST_NOISE)
                noises.append(self.noise.item())
                if len(noises) >= _WINDOW and np.ptp(np.log(noises[-_WINDOW:])) < _SETTLED:
                    break

    def tune(self, score: Callable[[], float]) -> None:
        if self.chooses_weight:
            climb(_SHARES, _FIRST_SHARE, self.weight.fill_, score)
        climb(_TASTES, 1.0, self.taste.fill_, score)

    def settings(self) -> dict[str, float]:
        return {"als_share": round(self.weight.item(), 3), "als_factor_weight": self.taste.item()}

    def users(self, edges: csr_array) -> Tensor:
        """[users, rank + 2], from their ratings alone."""
        items = Side(self.means, self.variances)
        users, _ = self._solve(self._standardized(edges), items, self.priors[0])
        users.means[:, :-1] *= self.taste
        return self.weight * pad(users.means, (0, 1), value=1)

    def items(self) -> Tensor:
        """To go with `users`, in stars."""
        mean, spread = self.scale
        vectors = pad(self.means[:, :-1], (0, 1), value=1)
        return torch.cat([spread * vectors, mean + spread * self.means[:, -1:]], 1)

    def _standardized(self, ratings: csr_array) -> SparseMatrix:
        matrix = SparseMatrix.from_scipy(ratings, self.means.device)
        return SparseMatrix(matrix.pattern, (matrix.values - self.scale[0]) / self.scale[1])

    def _solve(self, ratings: SparseMatrix, other: Side, prior: Tensor) -> tuple[Side, Tensor]:
        """The side of the matrix's rows, and the expected sum of squared errors that it leaves."""
        rated = ratings.pattern.columns
        if len(rated) < len(other.means):  # a few users need no table of all the items
            used, rated = rated.unique(return_inverse=True)
            other = Side(other.means[used], other.variances[used])
        pattern = Pattern(ratings.pattern.offsets.to(rated.dtype), rated, len(other.means))
        inputs = pad(other.means[:, :-1], (0, 1), value=1)
        targets = ratings.values - other.means[:, -1].index_select(0, rated)
        width = inputs.shape[1]
        upper, lower = torch.triu_indices(width, width, device=inputs.device)
        products = inputs[:, upper] * inputs[:, lower]
        # With all of the other side's uncertainty, small data loses its few factors too readily.
        # With none, this is plain ALS, which overfits without a tuned penalty.
        doubt = float(np.clip(1 - 1.5 / (width - 1), 0.75, 0.9))
        products[:, upper == lower] += doubt * pad(other.variances[:, :-1], (0, 1))
        sums = SparseMatrix(pattern, torch.ones_like(targets)) @ products
        places = upper.new_empty(width, width)
        places[upper, lower] = places[lower, upper] = torch.arange(len(upper), device=upper.device)

        penalty, right = self.noise / prior, SparseMatrix(pattern, targets) @ inputs
        means = torch.empty_like(right)
        for gram, b, out in zip(*(t.split(_ROWS) for t in (sums, right, means)), strict=True):
            factor = torch.linalg.cholesky(gram[:, places] + penalty.diag())
            out.copy_(torch.cholesky_solve(b[..., None], factor)[..., 0])
        squares = sums[:, upper == lower]
        variances = self.noise / (squares + penalty)
        errors = targets.square().sum() + other.variances[:, -1].index_select(0, rated).sum()
        errors += (squares * variances - means * (right + penalty * means)).sum()
        return Side(means, variances), errors


def _supported_rank(history: csr_array) -> int:
    """By how many ratings the user and the item of a typical rating have."""
    by_user, by_item = np.diff(history.indptr), np.bincount(history.indices)
    typical = np.array([np.median(np.repeat(sizes, sizes)) for sizes in (by_user, by_item)])
    return max(_FEWEST_FACTORS, round(1 / (_RATINGS_A_FACTOR * (1 / typical).sum())))


def _spread(side: Side, ratings: SparseMatrix) -> Tensor:
    """The expected square of each column, over the rows that have a rating."""
    is_known = ratings.pattern.offsets.diff() > 0
    return (side.means.square() + side.variances)[is_known].mean(0)
