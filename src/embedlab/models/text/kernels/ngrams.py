"""A vocabulary of words and n-grams, and texts as bags of them.

An n-gram's key is its first n - 1 words' number and its last word's number, so n-grams never
collide, can be spelt out again, and are considered only if their parts are frequent enough.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from embedlab.kernels.jit import ahead, kernel
from embedlab.kernels.tokens import Tokens
from embedlab.models.text.kernels.numbering import ABSENT, Numbering, Sieve

_PIECE = 2**17  # tokens at a time, so that their keys stay in the cache


class Grams(NamedTuple):
    """Text `d` has the tokens `offsets[d]:offsets[d + 1]`."""

    found: np.ndarray  # [levels, tokens]: the number, in its level, of the n-gram starting there
    offsets: np.ndarray

    @classmethod
    def of_words(
        cls, pieces: Iterable[Tokens], number: Callable[[Tokens], np.ndarray], levels: int
    ) -> Grams:
        """With the first level filled."""
        numbers, lengths = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
        for tokens in pieces:
            numbers.append(number(tokens))
            lengths.append(np.diff(tokens.offsets))
        offsets = np.concatenate(lengths).cumsum()
        found = np.empty((levels, offsets[-1]), np.int32)
        np.concatenate(numbers, out=found[0])
        return cls(found, offsets)

    def keys(self, level: int, sieve: Sieve | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        """Places and their keys, a piece at a time. The levels below must be filled."""

        def piece(texts: tuple[int, int]) -> tuple[slice, np.ndarray]:
            offsets = self.offsets[texts[0] : texts[1] + 1]
            keys = np.empty(offsets[-1] - offsets[0], np.int64)
            _extend(self.found[level - 1], self.found[0], offsets, level, keys)
            return slice(offsets[0], offsets[-1]), sieve.sift(keys) if sieve else keys

        cuts = self.offsets.searchsorted(np.arange(0, self.offsets[-1], _PIECE))
        return ahead(piece, list(pairwise([*cuts, len(self.offsets) - 1])))


class Bags(NamedTuple):
    """Text `d` holds the features `ids[offsets[d]:offsets[d + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray
    from_end: np.ndarray  # how many tokens before its text's end each last starts; at most 255


class Vocabulary:
    """`levels[n - 1]` holds the keys of the n-grams. Features are numbered level after level."""

    def __init__(self, levels: list[np.ndarray]) -> None:
        self.levels = levels
        self.bounds = np.cumsum([0, *map(len, levels)])

    @classmethod
    def fit(
        cls, pieces: Iterable[Tokens], order: int, min_count: int, most: int | None
    ) -> tuple[Vocabulary, list[str], Grams]:
        """The vocabulary, its words, and `grams(pieces)`.

        It holds what occurs in `min_count` texts or more, and of each length the `most` commonest.
        """
        numbering, spellings = Numbering(np.empty(0, np.int64)), []

        def number_and_spell(tokens: Tokens) -> np.ndarray:
            known, numbers = numbering.size, numbering(tokens.keys, add=True)
            spellings.extend(tokens.spell_new(numbers, known))
            return numbers

        grams, levels = Grams.of_words(pieces, number_and_spell, order), []
        for level, numbers in enumerate(grams.found):
            if level:
                numbering = _number_level(grams, level, min_count)
            texts, last_text = np.zeros(numbering.size, "i"), np.full(numbering.size, ABSENT, "i")
            _count(numbers, grams.offsets, last_text, texts)
            kept = np.flatnonzero(texts >= min_count)
            if level == 0 or most is not None:
                kept = kept[np.argsort(-texts[kept], kind="stable")[:most]]
            renumbered = np.full(numbering.size + 1, ABSENT, np.int32)
            renumbered[kept] = np.arange(len(kept))
            _renumber(renumbered, numbers)
            levels.append(numbering.keys[kept])
            if level == 0:
                words = [spellings[number] for number in kept.tolist()]
        return cls(levels), words, grams

    def grams(self, pieces: Iterable[Tokens]) -> Grams:
        of_words, *longer = self._numberings
        grams = Grams.of_words(pieces, lambda tokens: of_words(tokens.keys), len(self.levels))
        for level, numbering in enumerate(longer, 1):
            for places, keys in grams.keys(level):
                grams.found[level, places] = numbering(keys)
        return grams

    def bags(self, grams: Grams, distinct: bool) -> Bags:
        found = grams.found
        ids, offsets = np.empty(found.size, np.int32), np.zeros_like(grams.offsets)
        last_text = np.full(self.bounds[-1] if distinct else 0, ABSENT, np.int32)
        from_end = np.empty(found.size, np.uint8)
        _collect(found, grams.offsets, self.bounds, last_text, Bags(ids, offsets, from_end))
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


def _number_level(grams: Grams, level: int, min_count: int) -> Numbering:
    """Fill the level with provisional numbers."""
    numbering, sieve = Numbering(np.empty(0, np.int64)), None
    if min_count > 1:
        sieve = Sieve(grams.found.shape[1])
        for _, keys in grams.keys(level):
            sieve.meet(keys)
    for places, keys in grams.keys(level, sieve):
        grams.found[level, places] = numbering(keys, add=True)
    return numbering


@kernel
def _extend(
    shorter: np.ndarray, words: np.ndarray, offsets: np.ndarray, level: int, keys: np.ndarray
) -> None:
    origin = offsets[0]
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for place in range(start, stop - level):
            key = np.int64(shorter[place]) << 32 | words[place + level]
            absent = np.int64(shorter[place] | shorter[place + 1]) >> 63  # all ones if a part is
            keys[place - origin] = key | absent
        for place in range(max(start, stop - level), stop):
            keys[place - origin] = ABSENT


@kernel
def _renumber(table: np.ndarray, numbers: np.ndarray) -> None:
    """numpy's `take` would first copy `numbers` to a wider type. ABSENT takes the last entry."""
    for i in range(len(numbers)):
        numbers[i] = table[numbers[i]]


@kernel
def _count(
    numbers: np.ndarray, offsets: np.ndarray, last_text: np.ndarray, texts: np.ndarray
) -> None:
    """In how many texts each number occurs."""
    for text in range(len(offsets) - 1):
        for place in range(offsets[text], offsets[text + 1]):
            number = numbers[place]
            if number >= 0:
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
