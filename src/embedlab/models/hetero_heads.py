"""From item vectors and a user's edges to scores: for ranking, and for stars."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.sparse import csr_array, diags_array, vstack
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize, pad

from embedlab.contracts.ratings import TrainingRatings
from embedlab.kernels.sparse import SparseMatrix
from embedlab.models.recommenders import ones_like

UserVectors = Callable[[Tensor | None, csr_array], Tensor]

_SLOW = 0.1  # makes the few shared parameters learn at a tenth of the rate of the many vectors
_MOST_SESSION_EDGES = 2_000_000  # more would only make each step slower


class RankingHead(nn.Module):
    """A softmax over items, on cosine / temperature + an item's bias.

    The user is the sum of their items' unit vectors. Its denominator is estimated from a sample of
    the items, in which the popular ones are certain and each other counts for 1 / its chance.

    With times, single items act as users too, and predict what was rated just before or after.
    """

    chances: Tensor
    log_degrees: Tensor

    def __init__(
        self,
        data: TrainingRatings,
        dim: int,
        temperature: float,
        negatives: int,
        window: int,
        weight: float,
    ) -> None:
        super().__init__()
        self.temperature, self.session_weight = temperature, weight
        degrees = np.bincount(data.history.indices, minlength=data.history.shape[1]) + 0.5
        self.register_buffer("log_degrees", torch.tensor(np.log(degrees)).float())
        self.register_buffer(
            "chances", torch.tensor(_inclusion_chances(degrees, negatives)).float()
        )
        sizes = np.diff(data.history.indptr)
        self.typical_size = float(sizes[sizes > 0].mean())
        self.sessions = None
        if data.times is not None and window and weight:
            self.sessions = data.prepared(("sessions", window), lambda: _sessions(data, window))
        self.edge_items = data.history.indices
        self.bias = nn.Parameter(torch.zeros(len(degrees)))
        self.gains = nn.Parameter(torch.tensor([0.5, 0.0]))
        self.maps = nn.Parameter(torch.zeros(2, dim, dim))  # for users, and for single items

    def items(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        lengths = vectors.square().sum(1, keepdim=True).clamp_min(1e-24)
        return vectors * lengths.rsqrt(), self.bias + self.gains[0] * self.log_degrees

    def users(self, own: Tensor | None, items: Tensor, edges: csr_array) -> Tensor:
        h = normalize(SparseMatrix.from_scipy(edges, items.device) @ items)
        h = h + _SLOW * h @ self.maps[0]
        sizes = torch.as_tensor(np.log1p(np.diff(edges.indptr), dtype="f"), device=items.device)
        sharpness = (_SLOW * self.gains[1] * (sizes[:, None] - 4)).exp() / self.temperature
        return normalize(h if own is None else h + own) * sharpness

    def loss(
        self,
        own: Tensor | None,
        vectors: Tensor,
        shown: csr_array,
        hidden: csr_array,
        rng: np.random.Generator,
    ) -> Tensor:
        items, bias = self.items(vectors)
        device, queries = items.device, self.users(own, items, shown)
        # A user counts for the root of their edges: metrics weigh users alike, and data is edges.
        sizes = np.diff(shown.indptr) + np.diff(hidden.indptr)
        targets = _with_total(diags_array(sizes**-0.5) @ hidden, 1)
        if self.sessions is not None:
            anchors = rng.choice(self.edge_items, len(queries))
            h = embedding(torch.as_tensor(anchors, device=device), items)
            h = normalize(h + _SLOW * h @ self.maps[1]) / self.temperature
            queries = torch.cat([queries, h])
            targets = vstack(
                [targets, _with_total(self.sessions[anchors], self.session_weight)], "csr"
            )

        sample = np.flatnonzero(rng.random(len(items), np.float32) < self._chances_on_cpu)
        totals = torch.as_tensor(targets.sum(1), device=device)
        weights = torch.as_tensor(targets.sum(0), device=device)
        pulled = SparseMatrix.from_scipy(targets, device) @ items
        normalizers = self._normalizers(queries, items, bias, sample, shown)
        return totals @ normalizers - (pulled * queries).sum() - weights @ bias

    def factors(self, vectors: Tensor) -> tuple[UserVectors, Tensor]:
        """Scores are logs of expected counts, so that they compare across users too."""
        items, bias = self.items(vectors)
        chances = self._chances_on_cpu
        sample = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)

        def users(own: Tensor | None, edges: csr_array) -> Tensor:
            queries = self.users(own, items, edges)
            sizes = torch.as_tensor(np.diff(edges.indptr), device=items.device)
            # An empty history means a user who is new, and not one who is idle.
            offsets = torch.where(sizes > 0, sizes, self.typical_size).log1p() - self._normalizers(
                queries, items, bias, sample, edges
            )
            return torch.cat([pad(queries, (0, 1), value=1), offsets[:, None]], 1)

        return users, pad(torch.cat([items, bias[:, None]], 1), (0, 1), value=1)

    def _normalizers(
        self, queries: Tensor, items: Tensor, bias: Tensor, sample: np.ndarray, shown: csr_array
    ) -> Tensor:
        """Each query's log Σ exp(score), leaving out what its user has, as a ranking does."""
        rows = torch.as_tensor(sample, device=items.device)
        logits = torch.addmm(
            (bias - self.chances.log()).index_select(0, rows), queries, embedding(rows, items).T
        )
        seen = torch.as_tensor(np.stack(shown[:, sample].tocoo().coords), device=items.device)
        logits.data[seen[0], seen[1]] -= 20  # a constant, so autograd need not know
        return logits.logsumexp(1)

    @cached_property
    def _chances_on_cpu(self) -> np.ndarray:
        return self.chances.cpu().numpy()


def _with_total(matrix: csr_array, total: float) -> csr_array:
    return csr_array(matrix * (total / max(matrix.sum(), 1e-12)), dtype=np.float32)


def _inclusion_chances(degrees: np.ndarray, expected: int) -> np.ndarray:
    """Proportional to degree, but at most one, and adding up to `expected`."""
    if expected >= len(degrees):
        return np.ones(len(degrees))
    scale = brentq(lambda scale: np.minimum(scale * degrees, 1).sum() - expected, 0, 2)
    return np.minimum(scale * degrees, 1)


def _sessions(data: TrainingRatings, window: int) -> csr_array:
    """[items, items]: the shares of what users rate within `window` steps of each item."""
    assert data.times is not None
    edges, size = data.history.tocoo(), data.history.shape[1]
    shuffled = np.random.default_rng(0).permutation(edges.nnz)  # equal times are in no order
    order = shuffled[np.lexsort((data.times[shuffled], edges.row[shuffled]))][:_MOST_SESSION_EDGES]
    user, item = edges.row[order], edges.col[order]
    near = csr_array((size, size), dtype=np.float32)
    for gap in range(1, min(window, len(user)) + 1):
        same = user[gap:] == user[:-gap]
        closeness = np.full(same.sum(), 1 - (gap - 1) / window, np.float32)
        near += csr_array((closeness, (item[gap:][same], item[:-gap][same])), (size, size))
    near += near.T
    return csr_array(diags_array(1 / (near.sum(1) + 3 * window)) @ near)


class StarsHead(nn.Module):
    """mean + item's bias + user's bias + user · item.

    The user's bias and vector are sums over their edges: of how far each rating lies from what the
    item usually gets, and of the mere fact that they rated it.
    """

    statistics: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, data: TrainingRatings, dim: int, init: float) -> None:
        super().__init__()
        stars, size = data.history.data, data.history.shape[1]
        self.register_buffer("mean", torch.tensor(stars.mean()))
        self.register_buffer("spread", torch.tensor(stars.std() or 1.0).float())
        degrees = np.log1p(np.bincount(data.history.indices, minlength=size))
        self.register_buffer("statistics", torch.tensor((degrees - degrees.mean()) / 4).float())
        self.bias = nn.Parameter(torch.zeros(size))
        self.implicit = nn.Parameter(torch.zeros(dim + 1, dim + 1))
        self.gains = nn.Parameter(torch.zeros(dim + 4))

    def items(self, vectors: Tensor) -> Tensor:
        """[items, dim + 2]: the vector, a one for the user's bias, and the item's own bias."""
        bias = self.bias + vectors @ self.gains[4:] + self.gains[0] * self.statistics
        return torch.cat([pad(vectors, (0, 1), value=1), bias[:, None]], 1)

    def users(self, own: Tensor | None, items: Tensor, edges: csr_array) -> Tensor:
        device = items.device
        sizes = torch.as_tensor(np.diff(edges.indptr), device=device)[:, None].float()
        rated = SparseMatrix.from_scipy(ones_like(edges), device)
        stars = (torch.as_tensor(edges.data, device=device) - self.mean) / self.spread
        vectors, bias = items[:, :-1], items[:, -1:]
        sums = rated @ torch.cat([vectors, vectors * bias], 1)
        plain, expected = sums.chunk(2, 1)
        surprise = SparseMatrix(rated.pattern, stars) @ vectors - expected
        offset = surprise[:, -1:] / (sizes + 3 * self.gains[1].exp())
        taste = (surprise - offset * plain)[:, :-1] * (
            self.gains[3].exp() * 30 / (sizes + 100 * self.gains[2].exp())
        )
        h = torch.cat([taste if own is None else taste + own, offset], 1)
        return pad(h + plain / (sizes + 3) @ self.implicit, (0, 1), value=1)

    def loss(
        self,
        own: Tensor | None,
        vectors: Tensor,
        shown: csr_array,
        hidden: csr_array,
        rng: np.random.Generator,
    ) -> Tensor:
        items, edges = self.items(vectors), hidden.tocoo()
        user, item, stars = (
            torch.as_tensor(a, device=items.device) for a in (*edges.coords, edges.data)
        )
        guesses = (embedding(user, self.users(own, items, shown)) * embedding(item, items)).sum(1)
        return (guesses - (stars - self.mean) / self.spread).square().sum() / max(len(stars), 1)

    def factors(self, vectors: Tensor) -> tuple[UserVectors, Tensor]:
        items = self.items(vectors)
        in_stars = items * self.spread
        in_stars[:, -1] += self.mean
        return lambda own, edges: self.users(own, items, edges), in_stars
