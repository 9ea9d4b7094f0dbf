"""Steck 2019, Embarrassingly Shallow Autoencoders for Sparse Data."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.contracts.model import Factors, Model, Step, Tensors
from embedlab.contracts.ratings import TrainingRatings
from embedlab.contracts.values import Positive
from embedlab.kernels.sparse import SparseMatrix
from embedlab.limits import require_memory
from embedlab.models.recommend.closed_form import with_packed


class EASE(Model):
    """Scores are X B, where B = I - P / diag(P) and P = (XᵀX + l2 I)⁻¹. `right` is Bᵀ.

    With fewer users than items, B is kept as `left @ core @ right.T`, by Woodbury's identity
    l2 P = I - Xᵀ (X Xᵀ + l2 I)⁻¹ X. The core is that inverse, and the other two are as sparse as X.
    The product differs from B on the diagonal, which affects only items that a user already has.
    """

    kind = "ratings"
    tasks = ("link",)
    left: Tensor
    core: Tensor
    right: Tensor

    def __init__(self, data: TrainingRatings, *, l2: Positive) -> None:
        super().__init__()
        self.history, self.l2 = data.history, l2
        users, items = data.history.shape
        self.is_factored = users < items
        require_memory(
            32 * items * min(users, items), f"EASE on {users:,} users and {items:,} items"
        )
        rank = users if self.is_factored else 0
        self.register_buffer("left", torch.zeros(items, rank))
        self.register_buffer("core", torch.zeros(rank, rank))
        self.register_buffer("right", torch.zeros(items, rank or items))

    def step(self, batch: object, progress: float) -> Step:
        return Step(self._solve(self.history))

    def refit(self, history: csr_array) -> None:
        self._solve(history)

    def _solve(self, x: csr_array) -> Tensor:
        """Gives the loss."""
        device = self.right.device
        if self.is_factored:
            inverse = _ridge_inverse(x, self.l2, device)
            self.left.copy_(torch.from_numpy(x.T.toarray()))
            self.core.copy_(inverse)
            diagonal = (1 - ((self.left.double() @ inverse) * self.left).sum(1)) / self.l2
            self.right.copy_(self.left / (self.l2 * diagonal[:, None]).float())
        else:
            inverse = _ridge_inverse(x.T, self.l2, device)
            diagonal = inverse.diagonal()
            self.right.copy_((-inverse / diagonal[:, None]).fill_diagonal_(0))
        # At the optimum, an item's squared error plus its penalty is 1 / P_jj - l2.
        return (1 / diagonal - self.l2).sum() / x.nnz

    def factors(self, history: csr_array) -> Factors:
        device = self.right.device

        def users(rows: np.ndarray) -> Tensor:
            if self.is_factored:
                return SparseMatrix.from_scipy(history[rows], device) @ self.left @ self.core
            return torch.as_tensor(history[rows].toarray(), device=device)

        return Factors(users, self.right, ends_with_weight="right", users_are_independent=True)

    def saved_weights(self) -> Tensors:
        return with_packed(self.state_dict(), "left", "right")


def _ridge_inverse(x: csr_array, ridge: float, device: torch.device) -> Tensor:
    """(X Xᵀ + ridge I)⁻¹, in float64."""
    gram = torch.as_tensor((x @ x.T).toarray(), device=device).double()
    gram.diagonal().add_(ridge)
    return torch.cholesky_inverse(torch.linalg.cholesky(gram))
