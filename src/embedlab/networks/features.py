"""Node features, scaled and stored in the form that multiplies fastest."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from embedlab.console import count, log
from embedlab.contracts.data import Features
from embedlab.contracts.graph import densify
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError

Scaling = Literal["auto", "rows", "columns", "none"]

_SPARSE_BELOW = 0.2  # of the entries being non-zero
_FEWEST_WORDS = 20  # fewer sparse columns are a table's flags, and no bag of words
_NEARLY_ALL = 0.9  # a column that so many rows have is no word
_OTHER_UNIT = 8
_MOST_FITTED_ROWS, _MOST_FITTED_VALUES = 2**16, 2**25  # a table is sampled if it exceeds both


def fitted_rows(features: Features) -> Features:
    """Those that a Scaler is fitted to: all, or a random sample of a large dense table."""
    size, width = features.shape
    most = max(_MOST_FITTED_ROWS, _MOST_FITTED_VALUES // width)
    if not isinstance(features, np.ndarray) or size <= most:
        return features
    _advise(features, "RANDOM")
    return features[np.sort(np.random.default_rng(0).choice(size, most, replace=False))]


@contextmanager
def reading_in_order(features: Features | None) -> Iterator[Callable[[], None]]:
    """Gives a function that lets go of what has been read, if the features are on disk."""
    _advise(features, "SEQUENTIAL")
    try:
        yield partial(_advise, features, "DONTNEED")
    finally:
        _advise(features, "RANDOM")


def _advise(features: object, advice: str) -> None:
    """Tell the system how a read-only memory map will be used. Reading ahead slows random rows."""
    while isinstance(features, np.ndarray):
        is_map = isinstance(features.base, mmap.mmap) and getattr(features, "mode", None) == "r"
        if is_map and hasattr(mmap, f"MADV_{advice}"):
            features.base.madvise(getattr(mmap, f"MADV_{advice}"))  # type: ignore[union-attr]
        features = features.base


class Scaler(NamedTuple):
    """Each column becomes (x - centre) * factor. Then each row's words are made to sum to 1."""

    centre: np.ndarray
    factor: np.ndarray
    is_word: np.ndarray
    is_sparse: np.ndarray  # one flag

    @classmethod
    def fit(cls, features: Features, scaling: Scaling) -> "Scaler":
        (size, width), features = features.shape, features.astype(np.float32, copy=False)
        used = np.asarray((features != 0).sum(0))
        is_sparse = np.array(used.sum() < _SPARSE_BELOW * size * width)
        plain = cls(np.zeros(width, "f"), np.ones(width, "f"), np.zeros(width, bool), is_sparse)
        if scaling == "auto":
            return _by_kind(plain, csr_array(features) if is_sparse else densify(features), used)
        if scaling == "rows":
            return plain._replace(is_word=~plain.is_word)
        if scaling == "columns" and is_sparse:  # centring would fill it in
            return plain._replace(factor=_inverse(abs(csr_array(features)).max(0).toarray()))
        return _standardizing(plain, densify(features)) if scaling == "columns" else plain

    def __call__(self, features: Features, in_place: bool = False) -> Features:
        """Sparse if the fitted features were mostly zero. The columns keep their order."""
        if features.shape[1] != len(self.factor):
            raise UserError(
                f"The data has {features.shape[1]:,} features, and the run was trained on "
                f"{len(self.factor):,}."
            )
        features, is_word = features.astype(np.float32, copy=False), self.is_word
        features = csr_array(features) if self.is_sparse else densify(features)
        if not is_word.any():
            if in_place and isinstance(features, np.ndarray):
                return np.multiply(
                    np.subtract(features, self.centre, features), self.factor, features
                )
            return _affine(features, self.centre, self.factor)
        if is_word.all():
            return _normalize_rows(_affine(features, self.centre, self.factor))
        words, others = (
            _affine(features[:, kept], self.centre[kept], self.factor[kept])
            for kept in (is_word, ~is_word)
        )
        order = np.argsort(np.concatenate([np.flatnonzero(is_word), np.flatnonzero(~is_word)]))
        joined = hstack([_normalize_rows(words), csr_array(others)], format="csr")
        return joined[:, order].sorted_indices()

    def to_arrays(self, name: str) -> Arrays:
        return {f"fitted.{name}.{field}": array for field, array in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> "Scaler | None":
        keys = [f"fitted.{name}.{field}" for field in cls._fields]
        return cls(*(arrays[key] for key in keys)) if keys[0] in arrays else None


def _by_kind(plain: Scaler, features: Features, used: np.ndarray) -> Scaler:
    """Mostly empty columns are a bag of words, and the others are measurements."""
    size = features.shape[0]
    is_rare = used <= size / 2
    if is_rare.sum() < _FEWEST_WORDS or used[is_rare].mean() >= _SPARSE_BELOW * size:
        table = densify(features)
        if (table == table[0]).all():  # as from PyG's Constant; centring would leave only zeros
            return plain._replace(is_sparse=np.array(False))
        log.info("Features: each column is standardised (model.feature_scaling=auto)")
        return _standardizing(plain, table)

    # Words share one unit. A column whose usual value is far from theirs has another.
    usual = np.asarray(abs(features).sum(0), np.float64) / used.clip(1)
    ratios = usual / np.median(usual[is_rare & (used > 0)] if used[is_rare].any() else 1)
    has_own_unit = ((ratios > _OTHER_UNIT) | (ratios < 1 / _OTHER_UNIT)) & (used > 0)
    is_signed = np.asarray((features < 0).sum(0)) > 0
    is_word = is_rare | ((used < _NEARLY_ALL * size) & ~has_own_unit & ~is_signed)
    centre, factor = plain.centre, _inverse(np.where(has_own_unit, ratios, 1))
    note = f"Features: {count(int(is_word.sum()), 'sparse column')} are normalised by row"
    if is_word.all():
        log.info(f"{note} (model.feature_scaling=auto)")
    else:
        log.info(f"{note}, and {(~is_word).sum():,} standardised (model.feature_scaling=auto)")
        bag = _normalize_rows(_affine(csr_array(features[:, is_word]), 0, factor[is_word]))
        # At full size, one measurement would drown a row of words. Each gets half a row's length.
        weight = np.float32(np.sqrt(np.square(bag.data).sum() / size) / 2 or 1)
        measured = _standardizing(plain, densify(features[:, ~is_word]))
        centre[~is_word], factor[~is_word] = measured.centre, measured.factor * weight
    return Scaler(centre, factor, is_word, np.array(True))


def _standardizing(plain: Scaler, table: np.ndarray) -> Scaler:
    centre = table.mean(0, dtype=np.float64).astype(np.float32)
    return Scaler(centre, _inverse(table.std(0, dtype=np.float64)), plain.is_word, np.array(False))


def _affine(features: Features, centre: np.ndarray | int, factor: np.ndarray) -> Features:
    if np.any(centre):
        return (densify(features) - centre) * factor
    if (factor == 1).all():
        return features
    return features * factor if isinstance(features, np.ndarray) else features @ diags_array(factor)


def _normalize_rows(features: Features) -> Features:
    return diags_array(_inverse(abs(features).sum(1))) @ features


def _inverse(values: np.ndarray) -> np.ndarray:
    return (1 / np.where(values > 0, values, 1)).astype(np.float32)
