"""What recommenders share."""

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor
from torch.nn.functional import pad

from embedlab.kernels.sparse import SparseMatrix


def ones_like(matrix: csr_array) -> csr_array:
    return csr_array((np.ones(matrix.nnz, "f"), matrix.indices, matrix.indptr), matrix.shape)


def averaging(matrix: csr_array, device: torch.device) -> SparseMatrix:
    """Its product with `x` gives each row the mean of its columns' rows in `x`."""
    matrix = csr_array(matrix)
    scale = diags_array((1 / np.diff(matrix.indptr).clip(1)).astype("f"))
    return SparseMatrix.from_scipy(scale @ ones_like(matrix), device)


def with_new_users(vectors: Tensor, users: int) -> Tensor:
    """A user that training never saw has a zero vector of their own."""
    return pad(vectors, (0, 0, 0, users - len(vectors))) if users > len(vectors) else vectors


def select(matrix: csr_array, kept: np.ndarray) -> csr_array:
    """The stored entries that `kept` marks."""
    offsets = np.append(0, kept.cumsum())[matrix.indptr].astype(matrix.indices.dtype)
    return csr_array((matrix.data[kept], matrix.indices[kept], offsets), matrix.shape)
