"""Adding item-to-item weights to users' scores, and finding where an item ranks among them."""

import numpy as np

from embedlab.kernels.jit import helper, kernel

Rows = tuple[np.ndarray, np.ndarray]  # a CSR matrix's offsets and columns
Weights = tuple[np.ndarray, np.ndarray]  # [items, k] neighbours, and their weights

_BLOCK = 512  # scores between two looks at whether an item is out of the top


@helper
def _add_row(row: np.ndarray, history: Rows, user: int, table: Weights, scale: float) -> None:
    (offsets, items), (neighbours, weights) = history, table
    for edge in range(offsets[user], offsets[user + 1]):
        near, weight = neighbours[items[edge]], weights[items[edge]]
        for place in range(len(near)):
            row[np.uint32(near[place])] += scale * weight[place]


@kernel
def item_weights_at(
    wanted: Rows,
    history: Rows,
    table: Weights,
    row: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """`history @ table` at the `wanted` entries. `row` is scratch, with a place for each item."""
    offsets, items = wanted
    for user in range(start, stop):
        for entry in range(offsets[user], offsets[user + 1]):
            row[items[entry]] = 0
        _add_row(row, history, user, table, np.float32(1))
        for entry in range(offsets[user], offsets[user + 1]):
            out[entry] = row[items[entry]]


@kernel
def count_rivals(
    scores: np.ndarray,
    first_user: int,
    sparse: tuple[Rows, Weights, np.ndarray],
    seen: Rows,
    wanted: Rows,
    top: int,
    out: np.ndarray,
) -> None:
    """For each wanted item, how many of its user's unseen items score higher, and how many equal.

    `scores` has the dense part of a few users' scores, to which their scaled item weights are
    added. Counting ends once `top` are higher, which for most items is soon. Nothing is sorted.
    """
    history, table, scales = sparse
    for user in range(first_user, first_user + len(scores)):
        row = scores[user - first_user]
        _add_row(row, history, user, table, scales[user])
        for entry in range(seen[0][user], seen[0][user + 1]):
            row[seen[1][entry]] = -np.inf
        for entry in range(wanted[0][user], wanted[0][user + 1]):
            out[0, entry], out[1, entry] = _count(row, row[wanted[1][entry]], top)


@helper
def _count(row: np.ndarray, own: float, top: int) -> tuple[int, int]:
    ahead = tied = 0
    for low in range(0, len(row), _BLOCK):
        block = row[low : low + _BLOCK]
        higher = equal = np.int32(0)
        for place in range(len(block)):
            higher = np.int32(higher + (block[place] > own))
            equal = np.int32(equal + (block[place] == own))
        ahead, tied = ahead + int(higher), tied + int(equal)
        if ahead >= top:
            break
    return ahead, tied
