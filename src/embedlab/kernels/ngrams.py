"""A vocabulary of words and n-grams, and texts as bags of them.

An n-gram's key is its first n - 1 words' number and its last word's number, so n-grams never
collide, can be spelt out again, and are considered only if their parts are frequent enough.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from embedlab.kernels.jit import kernel
from embedlab.kernels.simd import prefetch
from embedlab.kernels.tokens import Tokens

ABSENT = -1
_AHEAD = 16  # keys between asking for a slot of the hash table and needing it


class Bags(NamedTuple):
    """Text `d` holds the features `ids[offsets[d]:offsets[d + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray
    from_end: np.ndarray  # how many tokens before its text's end each last starts; at most 255


class Numbering:
    """A hash table that numbers non-negative keys in the order in which it meets them."""

    def __init__(self, keys: np.ndarray, room: int = 2**16) -> None:
        """Starts with the given distinct keys."""
        self.size = 0
        self.keys = np.empty(2 ** max(room, len(keys)).bit_length(), np.int64)  # by number
        self.slots = np.zeros(2 * len(self.keys), np.int32)
        self(keys, add=True)

    def __call__(self, keys: np.ndarray, add: bool = False) -> np.ndarray:
        numbers, done = np.empty(len(keys), np.int32), 0
        while True:
            shift = 64 - (len(self.slots) - 1).bit_length()
            done, self.size = _number(
                keys, done, self.slots, shift, self.keys, self.size, add, numbers
            )
            if done == len(keys):
                return numbers
            # Growing on demand keeps the table small, and fresh memory is slow to touch.
            vars(self).update(vars(Numbering(self.keys, 3 * self.size)))


class Vocabulary:
    """`levels[n - 1]` holds the keys of the n-grams. Features are numbered level after level."""

    def __init__(self, levels: list[np.ndarray]) -> None:
        self.levels = levels
        self.bounds = np.cumsum([0, *map(len, levels)])

    @classmethod
    def fit(
        cls, tokens: Tokens, order: int, min_count: int, most: int | None
    ) -> tuple[Vocabulary, list[str], np.ndarray]:
        """The vocabulary, its words, and `features(tokens)`.

        It holds what occurs in `min_count` texts or more, and of each length the `most` commonest.
        """
        levels, found = [], np.empty((order, len(tokens.keys)), np.int32)
        for level in range(order):
            keys = _keys(tokens, found, level)
            numbering = Numbering(keys[:0])
            numbers = numbering(keys, add=True)
            texts, first = np.zeros((2, numbering.size), tokens.starts.dtype)
            _count(numbers, tokens.offsets, np.full(numbering.size, ABSENT, np.int32), texts, first)
            kept = np.flatnonzero(texts >= min_count)
            if level == 0 or most is not None:
                kept = kept[np.argsort(-texts[kept], kind="stable")[:most]]
            renumbered = np.full(numbering.size + 1, ABSENT, np.int32)
            renumbered[kept] = np.arange(len(kept))
            _look_up(renumbered, numbers, found[level])
            levels.append(keys[first[kept]])
            if level == 0:
                words = tokens.spell(first[kept])
        return cls(levels), words, found

    def features(self, tokens: Tokens) -> np.ndarray:
        """[levels, tokens]: the number within its level of the n-gram that starts at each token."""
        found = np.empty((len(self.levels), len(tokens.keys)), np.int32)
        for level, numbering in enumerate(self._numberings):
            found[level] = numbering(_keys(tokens, found, level))
        return found

    def bags(self, tokens: Tokens, found: np.ndarray, distinct: bool) -> Bags:
        ids, offsets = np.empty(found.size, np.int32), np.zeros_like(tokens.offsets)
        last_text = np.full(self.bounds[-1] if distinct else 0, ABSENT, np.int32)
        from_end = np.empty(found.size, np.uint8)
        _collect(found, tokens.offsets, self.bounds, last_text, Bags(ids, offsets, from_end))
        return Bags(ids[: offsets[-1]], offsets, from_end[: offsets[-1]])

    def words_of(self, feature: int) -> list[int]:
        level = int(np.searchsorted(self.bounds, feature, side="right")) - 1
        if level == 0:
            return [feature]
        prefix, word = divmod(int(self.levels[level][feature - self.bounds[level]]), 2**32)
        return [*self.words_of(int(self.bounds[level - 1]) + prefix), word]

    @cached_property
    def _numberings(self) -> list[Numbering]:
        return [Numbering(keys, room=1) for keys in self.levels]


def _keys(tokens: Tokens, found: np.ndarray, level: int) -> np.ndarray:
    if level == 0:
        return tokens.keys
    keys = np.empty(len(tokens.keys), np.int64)
    _extend(found[level - 1], found[0], tokens.offsets, level, keys)
    return keys


@kernel
def _extend(
    shorter: np.ndarray, words: np.ndarray, offsets: np.ndarray, level: int, keys: np.ndarray
) -> None:
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for place in range(start, stop - level):
            known = (shorter[place] | shorter[place + 1]) >= 0
            keys[place] = np.int64(shorter[place]) << 32 | words[place + level] if known else ABSENT
        for place in range(max(start, stop - level), stop):
            keys[place] = ABSENT


@kernel
def _number(
    keys: np.ndarray,
    start: int,
    slots: np.ndarray,
    shift: int,
    known: np.ndarray,
    size: int,
    add: bool,
    numbers: np.ndarray,
) -> tuple[int, int]:
    """Linear probing. A slot holds a number plus one, so zeros are empty.

    Returns how far it came before `known` was full, and the new size.
    """
    spread, last = np.uint64(0xBF58476D1CE4E5B9), np.uint64(len(slots) - 1)
    for place in range(start, len(keys)):
        coming = np.uint64(keys[min(place + _AHEAD, len(keys) - 1)])
        prefetch(slots, np.int64(coming * spread >> np.uint64(shift) & last))  # type: ignore[call-arg]
        key, number = keys[place], ABSENT
        if key >= 0:
            slot = np.uint64(key) * spread >> np.uint64(shift) & last
            while slots[slot] and known[np.uint32(slots[slot] - 1)] != key:
                slot = slot + np.uint64(1) & last
            if add and not slots[slot]:
                if size == len(known):
                    return place, size
                known[size] = key
                size += 1
                slots[slot] = size
            number = slots[slot] - 1
        numbers[place] = number
    return len(keys), size


@kernel
def _look_up(table: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """numpy's `take` would first copy `places` to a wider type. ABSENT takes the last entry."""
    for i in range(len(places)):
        out[i] = table[places[i]]


@kernel
def _count(
    numbers: np.ndarray,
    offsets: np.ndarray,
    last_text: np.ndarray,
    texts: np.ndarray,
    first: np.ndarray,
) -> None:
    """In how many texts each number occurs, and where it first does."""
    met = 0
    for text in range(len(offsets) - 1):
        for place in range(offsets[text], offsets[text + 1]):
            number = numbers[place]
            if number >= 0:
                if number == met:
                    first[met] = place
                    met += 1
                texts[number] += last_text[number] != text
                last_text[number] = text


@kernel
def _collect(
    found: np.ndarray,
    token_offsets: np.ndarray,
    bounds: np.ndarray,
    last_text: np.ndarray,
    bags: Bags,
) -> None:
    ids, offsets, from_end = bags
    size = 0
    for text in range(len(offsets) - 1):
        end = token_offsets[text + 1]
        for level in range(len(found)):
            for place in range(end - 1, token_offsets[text] - 1, -1):
                if found[level, place] >= 0:
                    feature = ids[size] = bounds[level] + found[level, place]
                    from_end[size] = min(end - place, 255)
                    if len(last_text):
                        size += last_text[feature] != text
                        last_text[feature] = text
                    else:
                        size += 1
        offsets[text + 1] = size
