"""Dropout at a twentieth of the cost of torch's on a CPU, for dense and sparse input."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from embedlab.kernels.sparse import SparseMatrix

_MULTIPLIER = 0x93D765DD - 2**32  # a 32-bit congruential multiplier from Steele and Vigna 2021
_BLOCK = 2**18


@cache
def _salts(device: torch.device) -> Tensor:
    salts = np.random.default_rng(0).integers(-(2**31), 2**31, 2 * _BLOCK, np.int32) | 1
    return torch.as_tensor(salts, device=device)


class Dropout(nn.Module):
    """Keeps element `i` when the wrapping product `salt[i] * key` is high: multiply-shift hashing.

    The salts are fixed random odd numbers, and the odd key moves on with each call. The key is a
    buffer, so it is saved and stacked with the weights, and every device draws the same masks.
    """

    key: Tensor

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p
        self.register_buffer("key", torch.randint(-(2**31), 2**31, (), dtype=torch.int32) | 1)

    def forward(self, x: Tensor | SparseMatrix) -> Tensor | SparseMatrix:
        if not self.training or self.p == 0:
            return x
        if isinstance(x, SparseMatrix):  # dropping a zero changes nothing
            return SparseMatrix(x.pattern, x.values * self._mask(x.values))
        return x * self._mask(x)

    def _mask(self, x: Tensor) -> Tensor:
        # Past one block, a salt is the product of two, so that a large input needs no large table.
        salts, size = _salts(x.device), x.numel()
        key = self.key.mul_(_MULTIPLIER)
        if size <= _BLOCK:
            hashes = salts[:size] * key
        else:
            hashes = (salts[-(size // _BLOCK) - 1 :, None] * key * salts[:_BLOCK]).flatten()[:size]
        draws = hashes.view(x.shape).float()
        # Both sides are whole numbers, so clamping is a comparison, and much faster than one.
        threshold = round((self.p - 0.5) * 2**32)
        return draws.sub_(threshold).clamp_min_(0).clamp_max_(1).mul_(1 / (1 - self.p))

    def extra_repr(self) -> str:
        return f"p={self.p}"
