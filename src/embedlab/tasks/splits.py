"""Dividing labelled nodes or texts into training, validation and test parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from embedlab.console import count, log
from embedlab.contracts.data import LabelledData, Partition
from embedlab.contracts.values import Count, Fraction, Natural
from embedlab.errors import UserError

_HELD_OUT = 0.1  # for validation, and again for testing, unless told otherwise


def held_out_fractions(train: float | None, val: float | None) -> tuple[float, float]:
    """The validation and test fractions that `task.train` and `task.val` ask for."""
    if val is None:
        val = _HELD_OUT if train is None else min(_HELD_OUT, (1 - train) / 2)
    train = 1 - val - _HELD_OUT if train is None else train
    if train <= 0 or train + val > 1 + 1e-9:
        raise UserError("task.train must be above 0, and task.train + task.val at most 1.")
    return val, max(1 - train - val, 0)


def announce(origin: str, parts: Partition) -> None:
    train, val, test = map(len, parts)
    log.info(f"Split: {origin}; {train:,} train, {val:,} validation, {test:,} test")


def nth_unused(used: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """For each `n` in `picks`, the `n`th natural number that is not in the sorted `used`."""
    return picks + np.searchsorted(used - np.arange(len(used)), picks, side="right")


@dataclass(frozen=True, kw_only=True)
class NodeSplitter:
    """The settings that every task on node labels shares."""

    split: Literal["auto", "random", "folds"]
    split_seed: Natural
    splits: Count
    train: Fraction | None
    val: Fraction | None

    def partitions(self, data: LabelledData) -> Iterator[Partition]:
        keys = data.copy_keys()
        for number, (origin, parts) in enumerate(self._draw(data, keys)):
            if not len(parts.train):
                raise UserError("The split leaves nothing to train on.")
            if number == 0:
                announce(origin, parts)
                _count_copies(keys, parts)
            yield parts

    def _draw(self, data: LabelledData, keys: np.ndarray | None) -> Iterator[tuple[str, Partition]]:
        labelled = data.labelled()
        published = [
            Partition(*(rows[np.isin(rows, labelled)] for rows in parts))
            for parts in (data.published_splits() if self.train is None else [])
        ]
        if self.split == "auto" and 1 < len(published) < self.splits:
            raise UserError(
                f"task.splits={self.splits}, but the data has {len(published)} published splits. "
                "To draw others, give task.split=random."
            )
        if self.split == "auto" and self.splits <= len(published):
            origin = "the data's own"
            if len(published) > 1:
                origin += f", the first {self.splits} of {len(published)} (task.splits)"
            for own in published[: self.splits]:
                yield origin, self._with_validation(data, own, keys)
            return

        pool = _Pool(data, labelled, keys)
        if self.split == "folds":
            yield from ((f"{self.splits} folds", parts) for parts in self._folds(pool))
            return
        for number in range(self.splits):
            rng = np.random.default_rng([self.split_seed, number])
            if published:
                parts = pool.like(self._with_validation(data, published[0], keys), rng)
            else:
                parts = pool.stratified(*held_out_fractions(self.train, self.val), rng)
            yield f"random, seed {self.split_seed}", parts

    def _with_validation(
        self, data: LabelledData, own: Partition, keys: np.ndarray | None
    ) -> Partition:
        """The test part stays. Validation is drawn from the rest if none is given, or `val` is."""
        if len(own.val) and self.val is None:
            return own
        pool = _Pool(data, np.union1d(own.train, own.val), keys)
        val = _HELD_OUT if self.val is None else self.val
        drawn = pool.stratified(val, 0, np.random.default_rng(self.split_seed))
        return drawn._replace(test=own.test)

    def _folds(self, pool: "_Pool") -> Iterator[Partition]:
        rows, _ = pool.shuffled(np.random.default_rng(self.split_seed))
        if not 2 <= self.splits <= len(rows):
            raise UserError(f"task.split=folds needs task.splits from 2 to {len(rows):,}.")
        if self.train is not None:
            raise UserError("task.train has no meaning with task.split=folds.")
        fold = np.arange(len(rows)) % self.splits
        validating = int(len(rows) * held_out_fractions(None, self.val)[0])
        for number in range(self.splits):
            rest = rows[fold != number]
            val, train = _evenly_spaced(rest, min(len(rest), validating))
            yield pool.with_copies(train, val, rows[fold == number])


class _Pool:
    """Rows to draw from. Only the first of equal rows is drawn, and its copies follow it."""

    def __init__(self, data: LabelledData, rows: np.ndarray, keys: np.ndarray | None) -> None:
        self.data, self.rows = data, rows
        self.originals = self.original_of = rows
        if keys is not None:
            _, first, group = np.unique(keys[rows], return_index=True, return_inverse=True)
            self.originals, self.original_of = rows[np.sort(first)], rows[first][group]

    def with_copies(self, *parts: np.ndarray) -> Partition:
        return Partition(*(self.rows[np.isin(self.original_of, part)] for part in parts))

    def shuffled(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows and their classes, shuffled within a class and grouped by class.

        Evenly spaced picks from this order are stratified. Multi-label rows form one group.
        """
        data, rows = self.data, rng.permutation(self.originals)
        assert data.labels is not None
        classes = np.zeros(len(rows), int) if data.multilabel else data.labels[rows]
        order = np.argsort(rng.permutation(len(data.classes))[classes], kind="stable")
        return rows[order], classes[order]

    def stratified(self, val: float, test: float, rng: np.random.Generator) -> Partition:
        rows, classes = self.shuffled(rng)
        # One row of each class always trains: a class that is never seen cannot be predicted.
        spare = np.ones(len(rows), bool)
        spare[np.unique(classes, return_index=True)[1]] = False
        testing = min(int(len(rows) * test + 1e-6), spare.sum())
        validating = min(int(len(rows) * val + 1e-6), spare.sum() - testing)
        held, rest = _evenly_spaced(rows[spare], validating + testing)
        train = np.concatenate([rows[~spare], rest])
        return self.with_copies(train, *_evenly_spaced(held, validating))

    def like(self, own: Partition, rng: np.random.Generator) -> Partition:
        """A random split with as many rows in each part, and in each training class, as `own`."""
        rows, classes = self.shuffled(rng)
        training = np.zeros(len(rows), bool)
        for label, size in enumerate(np.bincount(classes[np.isin(rows, own.train)])):
            training[np.flatnonzero(classes == label)[:size]] = True
        rest = rng.permutation(rows[~training])
        val, test = rest[: len(own.val)], rest[len(own.val) :][: len(own.test)]
        return self.with_copies(rows[training], val, test)


def _evenly_spaced(rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`size` evenly spaced rows, and the others."""
    picked = np.zeros(len(rows), bool)
    picked[(2 * np.arange(size) + 1) * len(rows) // max(2 * size, 1)] = True
    return rows[picked], rows[~picked]


def _count_copies(keys: np.ndarray | None, parts: Partition) -> None:
    """Only a split that came with the data can have any."""
    for name, rows in (("validation", parts.val), ("test", parts.test)):
        if keys is not None and (copies := int(np.isin(keys[rows], keys[parts.train]).sum())):
            log.warning(
                f"The given split repeats training texts in its {name} part: "
                f"{copies:,} of {count(len(rows), 'text')}. They make its score too high."
            )
