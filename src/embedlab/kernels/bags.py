"""Weighing the features in bags, and changing only their rows of a table."""

import numpy as np

from embedlab.kernels.jit import kernel
from embedlab.kernels.ngrams import Bags
from embedlab.kernels.simd import prefetch


@kernel
def unit_weights(bags: Bags, weights: np.ndarray, emphasis: np.ndarray, out: np.ndarray) -> None:
    """Each feature's weight times its place's emphasis, scaled so a bag's squares sum to one."""
    ids, offsets, from_end = bags
    for bag in range(len(offsets) - 1):
        squares = 1e-30
        for place in range(offsets[bag], offsets[bag + 1]):
            out[place] = weight = weights[np.uint32(ids[place])] * emphasis[from_end[place]]
            squares += weight * weight
        scale = np.float32(squares**-0.5)
        for place in range(offsets[bag], offsets[bag + 1]):
            out[place] *= scale


@kernel
def add_to_rows(
    table: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    changes: np.ndarray,
) -> None:
    """`table[id] += weight * changes[bag]`, for each feature of each bag."""
    width = table.shape[1]
    for bag in range(len(offsets) - 1):
        change = changes[bag]
        for place in range(offsets[bag], offsets[bag + 1]):
            prefetch(table, np.int64(ids[min(place + 12, len(ids) - 1)]) * width)  # type: ignore[call-arg]
            row, weight = table[np.uint32(ids[place])], weights[place]
            for column in range(width):
                row[column] += weight * change[column]
