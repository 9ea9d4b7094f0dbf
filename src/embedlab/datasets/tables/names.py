"""Numbering the names in columns of text."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def number_names(columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct names, and each column as positions among them.

    Names are sorted, by value if all are digits, so the order of a file's rows changes nothing.
    """
    with ThreadPoolExecutor() as pool:  # hashing waits on memory, so columns go side by side
        own_names, own_codes = zip(*pool.map(_encode, columns), strict=True)
    names, merged = _encode(pa.chunked_array(own_names))
    keys = {"name": names}
    if pc.all(pc.ascii_is_decimal(names)).as_py():
        keys = {"length": pc.binary_length(names)} | keys
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    ranks = np.split(rank[merged], np.cumsum(list(map(len, own_names)))[:-1])
    with ThreadPoolExecutor() as pool:
        return names.take(order), list(pool.map(np.take, ranks, own_codes))


def _encode(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    if not len(column):
        return pa.array([], pa.string()), np.empty(0, np.int32)
    chunks = column.dictionary_encode().chunks  # they share the last one's dictionary
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def count_lookalikes(names: pa.Array) -> int:
    """How many names differ from another only in letter case or in how accents are stored."""
    if not pc.all(pc.string_is_ascii(names)).as_py():
        names = pc.utf8_normalize(names, "NFKC")
    folded = pc.utf8_lower(names)
    return len(names) - pc.count_distinct(folded).as_py()
