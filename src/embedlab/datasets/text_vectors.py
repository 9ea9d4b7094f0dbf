"""Text as features: TF-IDF over our own tokens, or a sentence-transformers model."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from msgspec import Struct
from scipy.sparse import csr_array, diags_array

from embedlab import atomic
from embedlab.console import count, log
from embedlab.contracts.data import Features, digest
from embedlab.datasets.headings import heading
from embedlab.errors import UserError
from embedlab.process import private_generators

TextChoice = str | list[str] | None  # the setting: auto, none, names, or headings
MOST_WORDS, MOST_DENSE_WORDS = 20_000, 1_000
_KEYWORDS = "auto", "none", "names"


class TextVectors(Struct, frozen=True, omit_defaults=True):
    """Either a vocabulary with each word's inverse document frequency, or an encoder."""

    words: tuple[str, ...] = ()
    idf: tuple[float, ...] = ()
    encoder: str | None = None
    width: int = 0

    def __call__(self, texts: list[str]) -> Features:
        """A row of unit length for each text. One with no known word gets zeros."""
        if self.encoder:
            return _encoded(self.encoder, texts)
        counts, words = _counts(texts)
        known = {word: column for column, word in enumerate(self.words)}
        columns = np.array([known.get(word, -1) for word in words], np.int64)[counts.indices]
        rows, kept = counts.tocoo().row, columns >= 0
        weights = (1 + np.log(counts.data[kept])) * np.array(self.idf)[columns[kept]]
        matrix = csr_array((weights, (rows[kept], columns[kept])), (len(texts), len(known)))
        lengths = np.sqrt(matrix.power(2).sum(1))
        return csr_array(diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix, dtype="f")


@dataclass(frozen=True)
class TextSettings:
    """`dataset.text` and `dataset.text_encoder`."""

    choice: TextChoice = None
    encoder: str | None = None
    most_words: int = MOST_WORDS

    @property
    def is_auto(self) -> bool:
        return self.choice == "auto"

    @property
    def headings(self) -> list[str]:
        listed = self.choice if isinstance(self.choice, list) else [self.choice]
        return [name for name in listed if name and name not in _KEYWORDS]

    def chosen(self, table: Any, places: Sequence[int]) -> list[int]:
        """The columns that the user named, among those that could be features."""
        known = {heading(table.header[place]): place for place in places if table.header}
        if lacking := [name for name in self.headings if heading(name) not in known]:
            raise UserError(f"dataset.text={lacking[0]}, but {table.name} has: {table.titles()}.")
        return [known[heading(name)] for name in self.headings]

    def require_used(self, kinds: Iterable[str]) -> None:
        """Given the kinds of column that were found."""
        if (self.headings or (self.encoder and self.choice != "names")) and "text" not in set(
            kinds
        ):
            raise UserError(
                "There is no column of text to make features of. Give a table that has one, and "
                "name it with dataset.text. Or give dataset.text=names."
            )

    def fit(self, texts: list[str], origin: str) -> TextVectors:
        if self.encoder:
            folder = Path(self.encoder).expanduser()
            name = str(folder.absolute()) if folder.is_dir() else self.encoder
            log.info(f"{origin} is encoded by {self.encoder}")
            return TextVectors(encoder=name, width=_encoded(name, texts).shape[1])
        counts, words = _counts(texts)
        uses = np.bincount(counts.indices, minlength=len(words))
        # A word of one text links it to no other. Equals go by spelling, and not by row order.
        shared = sorted(np.flatnonzero(uses > 1).tolist(), key=lambda at: (-uses[at], words[at]))
        if not (kept := shared[: self.most_words]):
            raise UserError(f"{origin} cannot be a feature, since no word is in two of its texts.")
        log.info(f"{origin} is TF-IDF over {count(len(kept), 'word')}")
        idf = 1 + np.log((1 + len(texts)) / (1 + uses[kept]))
        return TextVectors(tuple(words[at] for at in kept), tuple(idf.round(6).tolist()))


def _counts(texts: list[str]) -> tuple[csr_array, list[str]]:
    """[texts, words], and the words."""
    from embedlab.kernels.tokens import tokenize

    tokens = tokenize(texts, punctuation=False)
    _, first, columns = np.unique(tokens.keys, return_index=True, return_inverse=True)
    data, spans = tokens.data.tobytes(), zip(tokens.starts[first], tokens.stops[first], strict=True)
    counts = csr_array((np.ones(len(columns)), columns, tokens.offsets), (len(texts), len(first)))
    counts.sum_duplicates()
    return counts, [data[start:stop].decode() for start, stop in spans]


def _encoded(name: str, texts: list[str]) -> np.ndarray:
    """Kept in the cache folder, for as long as the texts and a local model's files are the same."""
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    stamps = [(str(file), file.stat().st_mtime_ns) for file in files]
    path = (
        platformdirs.user_cache_path("embedlab")
        / "text"
        / f"{digest([name, repr(stamps), texts])}.npy"
    )
    with suppress(OSError, ValueError, EOFError):
        return np.load(path)
    with private_generators():
        vectors = _encoder(name, repr(stamps)).encode(
            texts, show_progress_bar=sys.stderr.isatty(), normalize_embeddings=True
        )
    vectors = np.asarray(vectors, np.float32) * np.array(list(map(bool, texts)))[:, None]
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(path, durable=False) as scratch, scratch.open("wb") as file:
            np.save(file, vectors)
    return vectors


@cache
def _encoder(name: str, version: str) -> Any:
    from embedlab.datasets.download import is_offline

    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise UserError(
            "dataset.text_encoder needs the text extra. In embedlab's folder: pip install '.[text]'"
        ) from None
    try:
        return SentenceTransformer(name, local_files_only=is_offline())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load dataset.text_encoder={name}: {error}") from None
