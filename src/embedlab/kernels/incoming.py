"""A graph's edges by target node, and the kernels that sample them and scale them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedlab.kernels.draws import below, random_bits
from embedlab.kernels.jit import kernel
from embedlab.kernels.simd import prefetch

_AHEAD = 16  # edges
NO_VALUES = np.empty(0, np.float32)


class Incoming(NamedTuple):
    """The edges into node `i` come from `sources[offsets[i]:offsets[i + 1]]`.

    `order` has each one's place in the list that they came from, unless that is this order.
    """

    offsets: np.ndarray
    sources: np.ndarray
    order: np.ndarray | None = None

    @classmethod
    def of(cls, sources: np.ndarray, targets: np.ndarray, size: int) -> "Incoming":
        edges = len(targets)
        if edges and min(sources.min(), targets.min()) < 0:
            raise IndexError("edge_index names a negative node")
        if edges and max(sources.max(), targets.max()) >= size:
            raise IndexError(f"edge_index names nodes outside the {size:,} that the graph has")
        index = np.int32 if max(edges, size) < 2**31 else np.int64
        # scipy transposes by a counting sort, and keeps repeated edges apart.
        arrays = sources.astype(index), targets.astype(index), np.arange(edges + 1, dtype=index)
        by_target = csr_array(arrays, (edges, size)).tocsc()
        return cls(by_target.indptr, by_target.data, by_target.indices)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def edge_index(self) -> np.ndarray:
        targets = np.repeat(np.arange(self.size), np.diff(self.offsets))
        return np.stack([self.sources, targets], dtype=np.int64)


@kernel
def draw_edges(
    nodes: np.ndarray,
    starts: np.ndarray,
    degrees: np.ndarray,
    counts: np.ndarray,
    key: np.uint64,
    edges: np.ndarray,
) -> None:
    """`counts[i]` distinct edges of each node, uniformly. They depend on the key and node alone."""
    filled = 0
    for i in range(len(nodes)):
        start, degree, wanted = np.int64(starts[i]), np.int64(degrees[i]), np.int64(counts[i])
        stream = random_bits(key, nodes[i])
        if wanted == degree:
            for place in range(degree):
                edges[filled + place] = start + place
        elif wanted * wanted <= 16 * degree:  # Floyd's algorithm, whose time ignores the degree
            for taken in range(wanted):
                last = degree - wanted + taken
                edge, is_repeat = start + below(random_bits(stream, taken), last + 1), False
                for earlier in range(filled, filled + taken):
                    is_repeat |= edges[np.uint64(earlier)] == edge
                edges[filled + taken] = start + last if is_repeat else edge
        else:  # Knuth's selection sampling
            taken = place = 0
            while taken < wanted:
                edges[filled + taken] = start + place
                taken += below(random_bits(stream, place), degree - place) < wanted - taken
                place += 1
        filled += int(wanted)


@kernel
def number_sources(
    sources: np.ndarray,
    edges: np.ndarray,
    places: np.ndarray,
    known: int,
    numbers: np.ndarray,
    new: np.ndarray,
) -> int:
    """Each edge's source, by its place in the sample. Returns how many of them are `new`.

    `places` is one more than that place for the `known` nodes, and 0 for the others.
    """
    last, found = len(edges) - 1, 0
    for i in range(len(edges)):
        prefetch(sources, edges[min(i + _AHEAD, last)])  # type: ignore[call-arg]
        numbers[i] = sources[np.uint64(edges[i])]
    for i in range(len(edges)):
        prefetch(places, numbers[min(i + _AHEAD, last)])  # type: ignore[call-arg]
        node = np.uint64(numbers[i])
        is_new = places[node] == 0
        place = known + found + 1 if is_new else places[node]
        places[node], numbers[i], new[np.uint64(found)] = place, place - 1, node
        found += is_new
    return found


@kernel
def add_up_edges(
    offsets: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    from_others: np.ndarray,
    loop: np.ndarray,
) -> None:
    """Each node's incoming weight, that without self-loops, and that of its last self-loop."""
    for node in range(len(offsets) - 1):
        others = own = last = 0.0
        for edge in range(offsets[node], offsets[node + 1]):
            weight = weights[edge] if len(weights) else 1.0
            if sources[edge] == node:
                own, last = own + weight, weight
            else:
                others += weight
        total[node], from_others[node], loop[node] = others + own, others, last


@kernel
def scale_edges(
    offsets: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    first: int,
    of_rows: np.ndarray,
    of_sources: np.ndarray,
    diagonal: np.ndarray,
    out_offsets: np.ndarray,
    out_sources: np.ndarray,
    out_values: np.ndarray,
) -> None:
    """CSR rows for the nodes from `first` on, with each weight times its two ends' factors.

    An empty array of weights or factors means 1. A `diagonal` replaces the self-loops.
    """
    filled, last = 0, len(sources) - 1
    for row in range(len(of_rows)):
        for edge in range(offsets[first + row], offsets[first + row + 1]):
            source, value = sources[np.uint64(edge)], of_rows[row]
            if len(weights):
                value *= weights[np.uint64(edge)]
            if len(of_sources):
                coming = np.int64(sources[np.uint64(min(edge + 2 * _AHEAD, last))])
                prefetch(of_sources, coming)  # type: ignore[call-arg]
                value *= of_sources[np.uint64(source)]
            if source != first + row or not len(diagonal):
                out_sources[np.uint64(filled)], out_values[np.uint64(filled)] = source, value
                filled += 1
        if len(diagonal):
            out_sources[filled], out_values[filled] = first + row, diagonal[row]
            filled += 1
        out_offsets[row + 1] = filled
