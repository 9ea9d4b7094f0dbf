"""The largest entries in each row of XᵀX, which is never held whole."""

import numpy as np
from scipy.sparse import csr_array

from embedlab.kernels.jit import helper, kernel
from embedlab.kernels.threads import in_parallel

# A user costs the square of their number of items, and one with so many says little about any pair.
_MOST_ITEMS = 10_000

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # offsets, columns and values


def strongest_neighbours(x: csr_array, most: int) -> tuple[np.ndarray, np.ndarray]:
    """For a positive [users, items] matrix: [items, most] other items, and their entries in XᵀX.

    They are in no order. An item with fewer has itself in the spare places, with a zero.
    """
    size, by_user, by_item = x.shape[1], _arrays(x), _arrays(x.T.tocsr())
    neighbours = np.repeat(np.arange(size, dtype=np.int32)[:, None], most, 1)
    weights = np.zeros((size, most), np.float32)

    def fill(start: int, stop: int) -> None:
        sums, met = np.zeros(size, np.float32), np.empty(size + 1, np.int32)
        _fill(by_item, by_user, sums, met, neighbours, weights, start, stop)

    in_parallel(fill, by_item[0], most * x.nnz)
    return neighbours, weights


def _arrays(matrix: csr_array) -> Csr:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@kernel
def _fill(
    by_item: Csr,
    by_user: Csr,
    sums: np.ndarray,
    met: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
) -> None:
    (item_offsets, users, item_values), (user_offsets, items, user_values) = by_item, by_user
    for item in range(start, stop):
        count = 0
        for edge in range(item_offsets[item], item_offsets[item + 1]):
            low, high = user_offsets[users[edge]], user_offsets[users[edge] + 1]
            for other in range(low, high if high - low <= _MOST_ITEMS else low):
                met[count] = column = items[other]
                count += sums[column] == 0
                sums[column] += item_values[edge] * user_values[other]
        sums[item] = 0
        for place in range(count):
            column = met[place]
            if sums[column] > weights[item, 0]:
                _replace_least(weights[item], neighbours[item], sums[column], column)
            sums[column] = 0


@helper
def _replace_least(heap: np.ndarray, columns: np.ndarray, value: float, column: int) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        left, right = 2 * place + 1, min(2 * place + 2, len(heap) - 1)
        child = right if heap[right] < heap[left] else left
        if heap[child] >= value:
            break
        heap[place], columns[place], place = heap[child], columns[child], child
    heap[place], columns[place] = value, column
