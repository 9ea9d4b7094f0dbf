"""Counting and weighing the features in bags, and summing or changing their rows of a table."""

import numpy as np

from embedlab.kernels.jit import helper, kernel
from embedlab.kernels.simd import prefetch
from embedlab.models.text.kernels.ngrams import Bags


@kernel
def count_features(bags: Bags, chosen: np.ndarray, counts: np.ndarray) -> None:
    """Over the chosen bags. numpy's `bincount` would first copy them, to a wider type."""
    for bag in chosen:
        for place in range(bags.offsets[bag], bags.offsets[bag + 1]):
            counts[np.uint32(bags.ids[place])] += 1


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


@helper
def _row(table: np.ndarray, ids: np.ndarray, place: int) -> np.uint32:
    """The row that is due, after asking for one that soon will be."""
    prefetch(table, np.int64(ids[min(place + 48, len(ids) - 1)]) * table.shape[1])  # type: ignore[call-arg]
    return np.uint32(ids[place])


@kernel
def sum_rows(
    table: np.ndarray, ids: np.ndarray, offsets: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """`sums[bag] += weight * table[id]`, for each feature of each bag."""
    for bag in range(len(offsets) - 1):
        total = sums[bag]
        for place in range(offsets[bag], offsets[bag + 1]):
            row, weight = table[_row(table, ids, place)], weights[place]
            for column in range(len(row)):
                total[column] += weight * row[column]


@kernel
def add_to_rows(
    table: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    changes: np.ndarray,
) -> None:
    """`table[id] += weight * changes[bag]`, for each feature of each bag."""
    for bag in range(len(offsets) - 1):
        change = changes[bag]
        for place in range(offsets[bag], offsets[bag + 1]):
            row, weight = table[_row(table, ids, place)], weights[place]
            for column in range(len(row)):
                row[column] += weight * change[column]


@kernel
def interleave(
    first: np.ndarray,
    first_ends: np.ndarray,
    second: np.ndarray,
    second_ends: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each bag's values from `first`, and then its values from `second`."""
    for bag in range(len(first_ends) - 1):
        for place in range(first_ends[bag], first_ends[bag + 1]):
            out[place + second_ends[bag]] = first[place]
        for place in range(second_ends[bag], second_ends[bag + 1]):
            out[place + first_ends[bag + 1]] = second[place]
