"""The character n-grams within words, as tokens of their own."""

import numpy as np

from embedlab.kernels.jit import kernel
from embedlab.kernels.tokens import Tokens

_SHORTEST, _LONGEST = 3, 5  # characters, of which a word's start and end each count as one
_EDGE = 32  # a space, which no word holds


def character_grams(words: Tokens) -> Tokens:
    """They have keys, but no spelling."""
    room = (_LONGEST - _SHORTEST + 1) * int((words.stops - words.starts).sum(dtype=np.int64))
    keys, offsets = np.empty(room, np.int64), np.zeros_like(words.offsets)
    _hash_grams(words, keys, offsets)
    nowhere = np.zeros(offsets[-1], words.starts.dtype)
    return Tokens(keys[: offsets[-1]], nowhere, nowhere, offsets, words.data)


@kernel
def _hash_grams(words: Tokens, keys: np.ndarray, offsets: np.ndarray) -> None:
    data, size = words.data, 0
    for text in range(len(offsets) - 1):
        for word in range(words.offsets[text], words.offsets[text + 1]):
            start, stop = words.starts[word], words.stops[word]
            for first in range(start - 1, stop):
                if first >= start and data[first] & 0xC0 == 0x80:  # within a UTF-8 character
                    continue
                key, length = np.uint64(1), 0
                for place in range(first, stop + 1):
                    byte = data[place] if start <= place < stop else _EDGE
                    key = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
                    key += np.uint64(byte)
                    if start <= place < stop - 1 and data[place + 1] & 0xC0 == 0x80:
                        continue
                    length += 1
                    if length >= _SHORTEST:
                        keys[size] = key & np.uint64(2**63 - 1)
                        size += 1
                    if length == _LONGEST:
                        break
        offsets[text + 1] = size
