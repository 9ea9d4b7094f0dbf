"""Texts as the rows of word numbers that skip-gram learns from."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from embedlab.kernels.tokens import in_pieces
from embedlab.kernels.transfer import upload
from embedlab.models.text.kernels.ngrams import Vocabulary
from embedlab.models.walks.kernels.walks import END
from embedlab.models.walks.walk_corpus import Batch

_LONGEST_ROW = 512  # words. A longer text is cut, and no window spans the cut
_COUNTED = 2**22  # words at a time, as `bincount` widens them


class TextCorpus:
    """Words that occur fewer than `min_count` times are left out, as if they were not there."""

    def __init__(self, texts: list[str], min_count: int) -> None:
        everything, spellings, grams = Vocabulary.fit(in_pieces(texts, False, None), 1, 1, None)
        (tokens,) = grams.found
        pieces = np.split(tokens, range(_COUNTED, len(tokens), _COUNTED))
        counts = np.sum([np.bincount(piece, minlength=len(spellings)) for piece in pieces], 0)
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        self.keys, self.counts = everything.levels[0][kept], counts[kept]
        self.words = [spellings[word] for word in kept.tolist()]
        numbers = np.full(len(spellings), END, np.int32)
        numbers[kept] = np.arange(len(kept))
        tokens = numbers[tokens]
        ends = grams.offsets - np.flatnonzero(tokens == END).searchsorted(grams.offsets)

        # Rows are as long as most texts, so that little of a block is padding.
        sizes = np.diff(ends)
        self.length = int(np.clip(np.quantile(np.append(sizes, 0), 0.95), 32, _LONGEST_ROW))
        rows = (sizes + self.length - 1) // self.length
        places = np.arange(rows.sum()) - np.repeat(rows.cumsum() - rows, rows)
        self.starts = np.repeat(ends[:-1], rows) + places * self.length
        self.sizes = np.repeat(ends[1:], rows) - self.starts
        self.tokens = np.append(tokens[tokens != END], np.full(self.length, END, np.int32))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def distinct(self) -> int:
        return len(self.words)

    def batches(self, size: int) -> Iterator[Batch]:
        """In a new order each time."""
        order = torch.randperm(len(self)).numpy()
        return (Batch(at, order[at : at + size]) for at in range(0, len(order), size))

    def walk(self, batch: Batch, device: torch.device) -> Any:
        rows = sliding_window_view(self.tokens, self.length)[self.starts[batch.starts]]
        rows[np.arange(self.length) >= self.sizes[batch.starts, None]] = END
        return rows if device.type == "cpu" else upload(rows, device)

    def visits(self, device: torch.device) -> np.ndarray:
        return self.counts
