"""Messages along user, item, user, item, filtered in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from msgspec import Struct, structs
from scipy.sparse import csr_array, diags_array
from torch import Tensor, nn
from torch.nn.functional import embedding

from embedlab.contracts.model import ItemWeights
from embedlab.contracts.values import Count, Fraction, Natural, Positive
from embedlab.kernels.sparse import SparseMatrix
from embedlab.limits import require_memory
from embedlab.models.recommend.choosing import climb

Rank = Count | Literal["auto"]
Ridge = Positive | Literal["auto"]

_EXACT_UP_TO = 1000  # users or items, whichever are fewer
_USUAL_RANK = 96
_POWER_STEPS = 3
_RIDGES, _FIRST_RIDGE = [200 * 1.6**step for step in range(-8, 9)], 200  # times R's mean square
_SPARSE_SHARES = 0.0, 0.35, 0.7, 1.0, 1.4
_GATHERED = 2**19  # values at a time, so that they stay in the cache


class Powers(Struct, frozen=True, forbid_unknown_fields=True):
    """Of the degrees by which edges are divided."""

    users: Fraction
    items: Fraction
    history: Fraction


PowersOrAuto = Powers | Literal["auto"]
# The first suits most sparse data, and the second data whose users have many items each.
_USUAL_POWERS = Powers(0.3, 0.3, 0.2), Powers(0.25, 0.0, 0.0)


@dataclass
class _Choice:
    powers: Powers
    relative_ridge: float = _FIRST_RIDGE
    sparse_share: float = 1.0


class ItemFilter(nn.Module):
    """h D⁻ᶜ P (P + ridge I)⁻¹ Dᶜ for a user's row h, where P = RᵀR is the graph between items.

    R is the [users, items] matrix with each edge divided by powers of its two degrees, and D holds
    the items' degrees. P is split into B Bᵀ, of low rank, and a rest. On the first the filter is
    exactly B (BᵀB + ridge I)⁻¹ Bᵀ. The rest has small eigenvalues, for which the filter is nearly a
    constant times P. It is kept for each item's strongest neighbours alone.
    """

    basis: Tensor  # Dᶜ B
    core: Tensor
    scales: Tensor  # D⁻²ᶜ
    neighbours: Tensor
    weights: Tensor
    slope: Tensor  # the constant by which `weights` count

    def __init__(
        self,
        shape: tuple[int, int],
        rank: Rank,
        neighbours: Natural,
        ridge: Ridge,
        powers: PowersOrAuto,
    ) -> None:
        super().__init__()
        items, full = shape[1], min(shape)
        if rank == "auto":
            rank = full if full <= _EXACT_UP_TO else _USUAL_RANK
        rank = min(rank, full)
        neighbours = 0 if rank == full else min(neighbours, items - 1)
        require_memory(
            16 * (rank * (sum(shape) + 2 * rank) + items * neighbours),
            f"A filter of rank {rank:,} with {neighbours:,} neighbours an item",
        )
        self.given_ridge = None if ridge == "auto" else ridge
        self.candidates = _USUAL_POWERS if powers == "auto" else (powers,)
        self.chosen = _Choice(self.candidates[0])
        self.register_buffer("basis", torch.zeros(items, rank))
        self.register_buffer("core", torch.zeros(rank, rank))
        self.register_buffer("scales", torch.ones(items))
        self.register_buffer("neighbours", torch.zeros(items, neighbours, dtype=torch.int32))
        self.register_buffer("weights", torch.zeros(items, neighbours))
        self.register_buffer("slope", torch.zeros(()))

    def fit(self, history: csr_array) -> float:
        """Gives the share of R's squared entries that the low-rank part leaves unexplained."""
        by_user, by_item = (history.sum(axis).clip(1) for axis in (1, 0))
        powers, device = self.chosen.powers, self.basis.device
        edges = diags_array(by_user**-powers.users) @ history @ diags_array(by_item**-powers.items)
        edges = csr_array(edges, dtype=np.float32)
        basis = _low_rank(edges, self.basis.shape[1], device)
        scales = basis.new_tensor(by_item**powers.history)
        self.basis, self.scales = basis * scales[:, None], scales**-2
        if most := self.neighbours.shape[1]:
            self.neighbours, rest = _sparse_rest(edges, basis, most)
            self.weights = rest.mul_(scales[self.neighbours]).div_(scales[:, None])
        self.eigenvalues, self.eigenvectors = torch.linalg.eigh((basis.T @ basis).double())
        self.history, self.mean_square = history, float(np.square(edges.data).mean())
        self._solve()
        explained = (self.eigenvalues**2 / (self.eigenvalues + self.ridge)).sum().item()
        return 1 - explained / (self.mean_square * edges.nnz)

    @property
    def ridge(self) -> float:
        return self.given_ridge or self.chosen.relative_ridge * self.mean_square

    def tune(self, score: Callable[[], float]) -> None:
        """Choose whichever of the powers and the ridge are `auto`."""
        results = []
        for powers in self.candidates:
            if powers != self.chosen.powers:
                self.chosen = _Choice(powers)
                self.fit(self.history)
            if self.given_ridge is None:
                best = climb(_RIDGES, _FIRST_RIDGE, partial(self._set, "relative_ridge"), score)
            else:
                best = score() if len(self.candidates) > 1 else 0
            results.append((best, self.chosen))
        if (winner := max(results, key=lambda result: result[0])[1]) is not self.chosen:
            self.chosen = winner
            self.fit(self.history)
        if self.given_ridge is None and self.neighbours.shape[1]:
            climb(_SPARSE_SHARES, 1.0, partial(self._set, "sparse_share"), score)

    def settings(self) -> dict[str, Any]:
        sparse = {"sparse_weight": self.chosen.sparse_share} if self.neighbours.shape[1] else {}
        return {
            "ridge": round(self.ridge, 3),
            "powers": structs.asdict(self.chosen.powers),
        } | sparse

    def _set(self, name: str, value: float) -> None:
        setattr(self.chosen, name, value)
        self._solve()

    def _solve(self) -> None:
        values, vectors = self.eigenvalues.clamp_min(0), self.eigenvectors
        self.core = (vectors / (values + self.ridge) @ vectors.T).float()
        # The rest's eigenvalues lie between zero and the least of these.
        self.slope = (self.chosen.sparse_share / (self.ridge + values[0] / 2)).float()

    def users(self, edges: csr_array) -> Tensor:
        """[users, 1 + rank]: what the item weights count, and then the vector for `basis`."""
        matrix = SparseMatrix.from_scipy(edges, self.basis.device)
        scaled = SparseMatrix(matrix.pattern, self.scales[matrix.pattern.columns])
        vectors = scaled @ self.basis @ self.core
        return torch.cat([self.slope.expand(len(vectors), 1), vectors], 1)

    def items(self) -> Tensor:
        """To go with `users`. The first column is zeros."""
        return torch.cat([self.basis.new_zeros(len(self.basis), 1), self.basis], 1)

    def item_weights(self, history: csr_array, column: int) -> ItemWeights | None:
        """For a model that has this filter as `path`, and its `users` from that column on."""
        has_any = self.neighbours.shape[1] > 0
        return (
            ItemWeights("path", self.neighbours, self.weights, history, column) if has_any else None
        )


def _low_rank(edges: csr_array, rank: int, device: torch.device) -> Tensor:
    """B = RᵀQ, where Q spans about the leading left singular vectors, by subspace iteration."""
    users, items = edges.shape
    if rank == users:  # so B is as sparse as the data, and is stored as such
        return torch.as_tensor(edges.T.toarray(order="C"), device=device)
    matrix = SparseMatrix.from_scipy(edges, device)
    space = torch.eye(rank, device=device)
    if rank < items:
        space = torch.randn(items, rank, generator=torch.Generator().manual_seed(0)).to(device)
        for _ in range(_POWER_STEPS):
            space = _orthonormal(matrix.transposed() @ (matrix @ space))
    return matrix.transposed() @ _orthonormal(matrix @ space)


def _orthonormal(columns: Tensor) -> Tensor:
    """Several times faster than QR. Directions that the columns lack become zeros."""
    wide = columns.double()
    squares, rotation = torch.linalg.eigh(wide.T @ wide)
    scales = torch.where(squares > 1e-10 * squares[-1], squares.rsqrt(), 0)
    return columns @ (rotation * scales).float()


def _sparse_rest(edges: csr_array, basis: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Each item's strongest neighbours in P, and the entries of P - B Bᵀ there."""
    from embedlab.models.recommend.kernels.cooccurrence import strongest_neighbours

    neighbours, entries = (
        torch.as_tensor(array, device=basis.device) for array in strongest_neighbours(edges, most)
    )
    size = max(1, _GATHERED // (most * basis.shape[1])) * (1 if basis.is_cpu else 256)
    for near, rest, own in zip(*(t.split(size) for t in (neighbours, entries, basis)), strict=True):
        low_rank = own[:, None] @ embedding(near, basis).mT
        rest.sub_(low_rank[:, 0] * (rest > 0))
    return neighbours, entries
