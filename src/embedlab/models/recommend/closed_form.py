"""Storing the factors of a closed form, which can be mostly zeros."""

import torch

from embedlab.contracts.model import Tensors
from embedlab.contracts.sparse_weights import packed


def with_packed(weights: Tensors, *names: str) -> Tensors:
    """For `saved_weights`: the named matrices as their entries alone, where that is smaller."""
    result = {name: tensor for name, tensor in weights.items() if name not in names}
    for name in names:
        arrays = packed(name, weights[name].cpu().numpy())
        result |= {part: torch.from_numpy(array) for part, array in arrays.items()}
    return result
