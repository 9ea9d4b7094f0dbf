"""Numbering the names in columns of text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def number_names(columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct names, and each column as positions among them.

    Names are sorted, by value if all are digits, so the order of a file's rows changes nothing.
    """
    chunks = [chunk for column in columns for chunk in column.chunks]
    encoded = pa.chunked_array(chunks, pa.string()).dictionary_encode()
    if not len(encoded):
        return pa.array([], pa.string()), [np.empty(0, np.int32) for _ in columns]
    names = encoded.chunks[-1].dictionary
    keys = {"name": names}
    if pc.all(pc.ascii_is_decimal(names)).as_py():
        keys = {"length": pc.binary_length(names)} | keys
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    codes = rank[np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])]
    return names.take(order), np.split(codes, np.cumsum([len(column) for column in columns])[:-1])


def count_lookalikes(names: pa.Array) -> int:
    """How many names differ from another only in letter case or in how accents are stored."""
    if not pc.all(pc.string_is_ascii(names)).as_py():
        names = pc.utf8_normalize(names, "NFKC")
    folded = pc.utf8_lower(names)
    return len(names) - pc.count_distinct(folded).as_py()
