"""The neighbours that two nodes share, and the classic link scores that are made of them."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy.sparse import csr_array

from embedlab.kernels.jit import kernel

Heuristic = Literal["common_neighbours", "adamic_adar", "resource_allocation", "degree_product"]
HEURISTICS: tuple[Heuristic, ...] = get_args(Heuristic)


class Common(NamedTuple):
    """Pair `i` shares the neighbours `nodes[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray
    nodes: np.ndarray


class Neighbourhoods:
    """Of a graph without its directions, weights and self-loops. `ends` is always [pairs, 2]."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray, size: int) -> None:
        is_link = sources != targets
        one_way = csr_array((is_link, (sources, targets)), (size, size))
        self.linked = csr_array(one_way + one_way.T)
        self.linked.eliminate_zeros()
        self.linked.sort_indices()
        self.offsets = self.linked.indptr.astype(np.int64)
        self.neighbours = self.linked.indices.astype(np.int64)
        self.degrees = np.diff(self.offsets).astype(np.float64)

    @classmethod
    def of(cls, adjacency: csr_array) -> "Neighbourhoods":
        sources, targets = adjacency.tocoo().coords
        return cls(sources, targets, adjacency.shape[0])

    def common(self, ends: np.ndarray) -> Common:
        ends = np.ascontiguousarray(ends, np.int64)
        offsets = np.zeros(len(ends) + 1, np.int64)
        _intersect(self.offsets, self.neighbours, ends, offsets, offsets[:0].copy())
        nodes = np.empty(offsets[-1], np.int64)
        _intersect(self.offsets, self.neighbours, ends, offsets, nodes)
        return Common(offsets, nodes)

    def scores(self, ends: np.ndarray, common: Common | None = None) -> dict[str, np.ndarray]:
        """Every heuristic's score for each pair."""
        offsets, nodes = common or self.common(ends)
        counts = np.diff(offsets)
        pairs, degrees = np.repeat(np.arange(len(ends)), counts), self.degrees[nodes]

        def total(weights: np.ndarray) -> np.ndarray:
            # Rounded, so that equal sums tie in whichever order they were added.
            return np.bincount(pairs, weights, len(ends)).astype(np.float32)

        return {
            "common_neighbours": counts.astype(np.float32),
            "adamic_adar": total(1 / np.log(degrees.clip(2))),
            "resource_allocation": total(1 / degrees),
            "degree_product": self.degrees[ends].prod(1).astype(np.float32),
        }


@kernel
def _intersect(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    ends: np.ndarray,
    found_offsets: np.ndarray,
    found: np.ndarray,
) -> None:
    """With an empty `found`, it only counts. The shorter list is looked up in the longer one."""
    total = 0
    for pair in range(len(ends)):
        few, many = ends[pair, 0], ends[pair, 1]
        if offsets[few + 1] - offsets[few] > offsets[many + 1] - offsets[many]:
            few, many = many, few
        low, end = offsets[many], offsets[many + 1]
        for edge in range(offsets[few], offsets[few + 1]):
            node, high = neighbours[edge], end
            while low < high:
                middle = (low + high) // 2
                if neighbours[middle] < node:
                    low = middle + 1
                else:
                    high = middle
            if low < end and neighbours[low] == node:
                if len(found):
                    found[total] = node
                total += 1
        found_offsets[pair + 1] = total
