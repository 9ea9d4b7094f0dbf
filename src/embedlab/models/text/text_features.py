"""From texts to weighted bags of features, by a vocabulary that is saved with the weights."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from embedlab.contracts.results import Arrays
from embedlab.kernels.tokens import in_pieces
from embedlab.models.text.kernels.bags import count_features, unit_weights
from embedlab.models.text.kernels.ngrams import Bags, Grams, Vocabulary

Pooling = Literal["mean", "sum", "weighted"]

_ENDING_TOKENS = 30  # the extra weight of a text's end fades over about this many
_LEAST_WEIGHT = 0.15  # so that a feature which is as common in all classes can still be used


@dataclass(frozen=True)
class TextSettings:
    ngrams: int
    min_count: int
    max_vocabulary: int | None
    max_tokens: int | None
    pad: bool
    punctuation: bool
    distinct: bool
    pooling: Pooling
    smoothing: float
    ending: float


class Weighted(NamedTuple):
    """Text `d` pools the table's rows `ids[offsets[d]:offsets[d + 1]]`, each times its weight."""

    ids: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


@dataclass
class TextFeatures:
    """With `pad`, two more features follow the vocabulary: an unknown word, and padding."""

    settings: TextSettings
    vocabulary: Vocabulary
    words: list[str]
    weights: np.ndarray  # of each feature, under weighted pooling

    @classmethod
    def fit(
        cls, settings: TextSettings, texts: list[str], labels: np.ndarray, classes: int
    ) -> tuple["TextFeatures", Weighted]:
        """The features of the training texts, and those texts in terms of them."""
        pieces = in_pieces(texts, settings.punctuation, settings.max_tokens)
        # In a handful of texts, even a word that occurs once is all that there is to go by.
        min_count = min(settings.min_count, 1 + len(texts) // 1000)
        vocabulary, words, grams = Vocabulary.fit(
            pieces, settings.ngrams, min_count, settings.max_vocabulary
        )
        features = cls(settings, vocabulary, words, np.empty(0, np.float32))
        bags = features._bags(grams)
        if settings.pooling == "weighted":
            features.weights = _log_count_ratios(
                bags, labels, classes, features.size, settings.smoothing
            )
        return features, features._weigh(bags)

    @property
    def size(self) -> int:
        return int(self.vocabulary.bounds[-1]) + 2 * self.settings.pad

    @property
    def rows(self) -> int:
        """Of the embedding table, which cannot be empty."""
        return max(self.size, 1)

    def __call__(self, texts: list[str]) -> Weighted:
        pieces = in_pieces(texts, self.settings.punctuation, self.settings.max_tokens)
        return self._weigh(self._bags(self.vocabulary.grams(pieces)))

    def have_known_words(self, texts: Weighted) -> np.ndarray:
        """For each text, whether any of its features is from the vocabulary."""
        if not self.settings.pad:
            return np.diff(texts.offsets) > 0
        known_before = np.append(0, np.cumsum(texts.ids < self.vocabulary.bounds[-1]))
        return np.diff(known_before[texts.offsets]) > 0

    def spell(self, feature: int) -> str:
        if (extra := feature - int(self.vocabulary.bounds[-1])) >= 0:
            return ("[unknown]", "[padding]")[extra]
        return " ".join(self.words[word] for word in self.vocabulary.words_of(feature))

    def state(self) -> Arrays:
        arrays = {f"ngrams.{n}": keys for n, keys in enumerate(self.vocabulary.levels, 1)}
        words = np.frombuffer(bytearray("\n".join(self.words).encode()), np.uint8)
        arrays |= {"words": words, "weights": self.weights}
        return {f"features.{name}": array for name, array in arrays.items()}

    @classmethod
    def from_state(cls, settings: TextSettings, state: Arrays) -> "TextFeatures":
        levels = [state[f"features.ngrams.{n + 1}"] for n in range(settings.ngrams)]
        words = state["features.words"].tobytes().decode().split("\n")[: len(levels[0])]
        features = cls(settings, Vocabulary(levels), words, state["features.weights"])
        if settings.pooling == "weighted" and len(features.weights) != features.size:
            raise RuntimeError("the vocabulary and its weights differ in length")
        return features

    def _bags(self, grams: Grams) -> Bags:
        bags = self.vocabulary.bags(grams, self.settings.distinct)
        if not self.settings.pad:
            return bags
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

    def _weigh(self, bags: Bags) -> Weighted:
        lengths = np.diff(bags.offsets)
        if self.settings.pooling == "weighted":
            values = np.empty(len(bags.ids), np.float32)
            emphasis = 1 + self.settings.ending * np.exp(
                -np.arange(256, dtype="f") / _ENDING_TOKENS
            )
            unit_weights(bags, self.weights, emphasis, values)
        else:
            divisors = lengths.clip(1) if self.settings.pooling == "mean" else np.ones(len(lengths))
            values = np.repeat((1 / divisors).astype(np.float32), lengths)
        offsets = bags.offsets.astype(np.int32 if len(values) < 2**31 else np.int64)
        return Weighted(bags.ids, offsets, values)


def _log_count_ratios(
    bags: Bags, labels: np.ndarray, classes: int, size: int, smoothing: float
) -> np.ndarray:
    """Wang and Manning 2012: how much likelier a feature is in a class than in the others.

    With more than two classes, it is the class for which that is largest.
    """

    def occurrences(texts: np.ndarray) -> np.ndarray:
        counts = np.zeros(size, np.int32)
        count_features(bags, texts, counts)
        return counts.astype(np.float32)

    everywhere, ratios = occurrences(np.arange(len(labels))), np.zeros(size, np.float32)
    for label in range(classes if classes > 2 else 1) if size else ():
        inside = occurrences(np.flatnonzero(labels == label))
        inside, outside = inside + smoothing, everywhere - inside + smoothing
        ratio = np.log(inside / outside * (outside.sum() / inside.sum()))
        ratios = np.maximum(ratios, ratio if classes > 2 else np.abs(ratio))
    return ratios + _LEAST_WEIGHT
