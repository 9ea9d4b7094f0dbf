"""From texts to weighted bags of features, by a vocabulary that is saved with the weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Literal, NamedTuple

import numpy as np

from embedlab.contracts.results import Arrays
from embedlab.kernels.tokens import Tokens, in_pieces, tokenize
from embedlab.models.text.feature_weights import feature_weights
from embedlab.models.text.kernels.bags import interleave, unit_weights
from embedlab.models.text.kernels.characters import character_grams
from embedlab.models.text.kernels.ngrams import Bags, Grams, Vocabulary

Pooling = Literal["mean", "sum", "weighted"]

_ENDING_TOKENS = 30  # the extra weight of a text's end fades over about this many
# Characters in all the training texts. With more, the words alone are enough, and far quicker.
_SMALL_CORPUS = 10_000_000


@dataclass(frozen=True)
class TextSettings:
    ngrams: int | Literal["auto"]
    characters: bool | Literal["auto"]
    min_count: int
    max_vocabulary: int | None
    max_tokens: int | None
    pad: bool
    punctuation: bool
    distinct: bool
    pooling: Pooling
    smoothing: float
    ratio_power: float
    idf_power: float
    ending: float

    def for_corpus(self, texts: list[str]) -> tuple[int, bool]:
        """The longest n-gram of words, and whether n-grams of characters count too."""
        is_small = sum(map(len, texts)) <= _SMALL_CORPUS
        ngrams = (3 if is_small else 2) if self.ngrams == "auto" else self.ngrams
        by_default = is_small and self.pooling == "weighted"
        return ngrams, by_default if self.characters == "auto" else self.characters

    def tokens(self, texts: Sequence[str]) -> Iterable[Tokens]:
        return in_pieces(texts, self.punctuation, self.max_tokens)


class Weighted(NamedTuple):
    """Text `d` pools the table's rows `ids[offsets[d]:offsets[d + 1]]`, each times its weight."""

    ids: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


@dataclass
class TextFeatures:
    """The words and their n-grams come first, and then any n-grams of characters.

    With `pad`, two more features follow: an unknown word, and padding.
    """

    settings: TextSettings
    vocabulary: Vocabulary
    characters: Vocabulary | None
    words: list[str]
    weights: np.ndarray  # of each feature, under weighted pooling

    @classmethod
    def fit(
        cls,
        settings: TextSettings,
        texts: list[str],
        labels: np.ndarray,
        classes: int,
        other_words: Sequence[str] = (),
    ) -> tuple["TextFeatures", Weighted]:
        """The features of the training texts, and those texts in terms of them.

        `other_words` join the vocabulary even if no text has them.
        """
        ngrams, has_characters = settings.for_corpus(texts)
        # In a handful of texts, even a word that occurs once is all that there is to go by.
        min_count = min(settings.min_count, 1 + len(texts) // 1000)
        pieces = settings.tokens([*texts, *list(other_words) * min_count])
        vocabulary, words, grams = Vocabulary.fit(
            pieces, ngrams, min_count, settings.max_vocabulary
        )
        features = cls(settings, vocabulary, None, words, np.empty(0, np.float32))
        offsets, of_characters = grams.offsets[: len(texts) + 1], None
        if has_characters:
            pieces = map(character_grams, settings.tokens(texts))
            features.characters, _, of_characters = Vocabulary.fit(
                pieces, 1, min_count, settings.max_vocabulary
            )
        blocks = features._blocks(grams._replace(offsets=offsets), of_characters)
        if settings.pooling == "weighted":
            powers = settings.ratio_power, settings.idf_power
            features.weights = feature_weights(
                blocks, labels, classes, features.size, settings.smoothing, *powers
            )
        return features, features._weigh(blocks)

    @property
    def spelt(self) -> int:
        """The number of features that are words or n-grams of words."""
        return int(self.vocabulary.bounds[-1])

    @property
    def known(self) -> int:
        """The number of features that come from the texts."""
        return self.spelt + (int(self.characters.bounds[-1]) if self.characters else 0)

    @property
    def size(self) -> int:
        return self.known + 2 * self.settings.pad

    @property
    def rows(self) -> int:
        """Of the embedding table, which cannot be empty."""
        return max(self.size, 1)

    def __call__(self, texts: list[str]) -> Weighted:
        grams = self.vocabulary.grams(self.settings.tokens(texts))
        return self._weigh(self._blocks(grams, self._character_grams(texts)))

    def have_known_words(self, texts: Weighted) -> np.ndarray:
        """For each text, whether any of its features is a word of the vocabulary."""
        if self.size == self.spelt:
            return np.diff(texts.offsets) > 0
        known_before = np.append(0, np.cumsum(texts.ids < self.spelt))
        return np.diff(known_before[texts.offsets]) > 0

    def spell(self, feature: int) -> str:
        """Any feature but an n-gram of characters."""
        if feature >= self.known:
            return ("[unknown]", "[padding]")[feature - self.known]
        return " ".join(self.words[word] for word in self.vocabulary.words_of(feature))

    def spell_in(self, text: str, features: np.ndarray) -> list[str]:
        """An n-gram of characters goes by the first word of the text that has it."""
        tokens = tokenize([text], self.settings.punctuation, self.settings.max_tokens)
        words, owners = tokens.spell_new(np.arange(len(tokens.keys)), 0), dict[int, str]()
        if grams := self._character_grams(words):
            for word, found in zip(
                words, np.split(grams.found[0], grams.offsets[1:]), strict=False
            ):
                owners = dict.fromkeys((found[found >= 0] + self.spelt).tolist(), word) | owners
        return [owners.get(feature) or self.spell(feature) for feature in features.tolist()]

    def state(self) -> Arrays:
        arrays = {f"ngrams.{n}": keys for n, keys in enumerate(self.vocabulary.levels, 1)}
        if self.characters:
            arrays["characters"] = self.characters.levels[0]
        arrays |= {"words": words_as_array(self.words), "weights": self.weights}
        return {f"features.{name}": array for name, array in arrays.items()}

    @classmethod
    def from_state(cls, settings: TextSettings, state: Arrays) -> "TextFeatures":
        longer = takewhile(state.__contains__, (f"features.ngrams.{n}" for n in count(2)))
        levels = [state[name] for name in ("features.ngrams.1", *longer)]
        words = words_in(state["features.words"])[: len(levels[0])]
        keys = state.get("features.characters")
        characters = None if keys is None else Vocabulary([keys])
        features = cls(settings, Vocabulary(levels), characters, words, state["features.weights"])
        if settings.pooling == "weighted" and len(features.weights) != features.size:
            raise RuntimeError("the vocabulary and its weights differ in length")
        return features

    def _character_grams(self, texts: list[str]) -> Grams | None:
        if self.characters is None:
            return None
        return self.characters.grams(map(character_grams, self.settings.tokens(texts)))

    def _blocks(self, words: Grams, characters: Grams | None) -> list[Bags]:
        """The texts' words, and their characters. Each block is pooled on its own."""
        blocks = [self.vocabulary.bags(words, self.settings.distinct)]
        if self.settings.pad:
            blocks = [self._padded(blocks[0], words)]
        if self.characters and characters:
            ids, offsets, from_end = self.characters.bags(characters, self.settings.distinct)
            blocks.append(Bags(ids + self.spelt, offsets, np.full_like(from_end, 255)))
        return blocks

    def _padded(self, bags: Bags, grams: Grams) -> Bags:
        lengths = np.diff(grams.offsets)
        unknown = np.diff(np.append(0, np.cumsum(grams.found[0] < 0))[grams.offsets])
        counts = np.stack([unknown, (self.settings.max_tokens or 0) - lengths], 1).clip(0)
        extra = np.repeat(np.tile([self.size - 2, self.size - 1], len(counts)), counts.ravel())
        ids = np.insert(bags.ids, np.repeat(bags.offsets[1:], counts.sum(1)), extra)
        return Bags(
            ids,
            bags.offsets + np.append(0, counts.sum(1).cumsum()),
            np.full(len(ids), 255, np.uint8),
        )

    def _weigh(self, blocks: list[Bags]) -> Weighted:
        (ids, offsets, _), values = blocks[0], self._pooling_weights(blocks[0])
        for block in blocks[1:]:
            ends = offsets + block.offsets
            all_ids, all_values = np.empty(ends[-1], ids.dtype), np.empty(ends[-1], values.dtype)
            interleave(ids, offsets, block.ids, block.offsets, all_ids)
            interleave(values, offsets, self._pooling_weights(block), block.offsets, all_values)
            ids, offsets, values = all_ids, ends, all_values * np.float32(0.5**0.5)
        return Weighted(ids, offsets.astype(np.int32 if len(values) < 2**31 else np.int64), values)

    def _pooling_weights(self, bags: Bags) -> np.ndarray:
        if self.settings.pooling == "weighted":
            values, places = np.empty(len(bags.ids), np.float32), np.arange(256, dtype="f")
            emphasis = 1 + self.settings.ending * np.exp(-places / _ENDING_TOKENS)
            unit_weights(bags, self.weights, emphasis, values)
            return values
        lengths = np.diff(bags.offsets)
        divisors = lengths.clip(1) if self.settings.pooling == "mean" else np.ones(len(lengths))
        return np.repeat((1 / divisors).astype(np.float32), lengths)


def words_as_array(words: list[str]) -> np.ndarray:
    """For a file of weights, which holds only arrays."""
    return np.frombuffer(bytearray("\n".join(words).encode()), np.uint8)


def words_in(array: np.ndarray) -> list[str]:
    return array.tobytes().decode().split("\n")
