"""Dividing labelled nodes or texts into training, validation and test parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from embedlab.console import log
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


@dataclass(frozen=True, kw_only=True)
class NodeSplitter:
    """The settings that every task on node labels shares."""

    split: Literal["auto", "random", "folds"]
    split_seed: Natural
    splits: Count
    train: Fraction | None
    val: Fraction | None

    def partitions(self, data: LabelledData) -> Iterator[Partition]:
        for number, (origin, parts) in enumerate(self._draw(data)):
            if number == 0:
                train, val, test = map(len, parts)
                log.info(f"Split: {origin}; {train:,} train, {val:,} validation, {test:,} test")
            if not len(parts.train):
                raise UserError("The split leaves nothing to train on.")
            yield parts

    def _draw(self, data: LabelledData) -> Iterator[tuple[str, Partition]]:
        own = data.partition if self.train is None else None
        if own is not None and len(own.val) and self.val is not None:
            own = None
        if self.split == "folds":
            yield from ((f"{self.splits} folds", parts) for parts in self._folds(data))
        elif own is not None and self.split == "auto" and self.splits == 1:
            yield "the data's own", self._with_validation(data, own)
        else:
            for number in range(self.splits):
                rng = np.random.default_rng([self.split_seed, number])
                parts = (
                    self._random(data, rng)
                    if own is None
                    else _resample(data, self._with_validation(data, own), rng)
                )
                yield f"random, seed {self.split_seed}", parts

    def _with_validation(self, data: LabelledData, own: Partition) -> Partition:
        """A split that has no validation part gets one from its training part."""
        if len(own.val):
            return own
        val = _HELD_OUT if self.val is None else self.val
        splitter = replace(self, train=1 - val, val=val)
        train, val_rows, _ = splitter._random(
            data, np.random.default_rng(self.split_seed), own.train
        )
        return Partition(train, val_rows, own.test)

    def _random(
        self, data: LabelledData, rng: np.random.Generator, among: np.ndarray | None = None
    ) -> Partition:
        nodes, classes = _grouped(data, rng, among)
        val, test = (
            int(len(nodes) * fraction + 1e-6)
            for fraction in held_out_fractions(self.train, self.val)
        )
        # One node of each class always trains: a class that is never seen cannot be predicted.
        spare = np.ones(len(nodes), bool)
        spare[np.unique(classes, return_index=True)[1]] = False
        candidates = nodes[spare]
        test = min(test, len(candidates))
        val = min(val, len(candidates) - test)
        held, rest = _spread(candidates, val + test)
        val_nodes, test_nodes = _spread(held, val)
        return _sorted(np.concatenate([nodes[~spare], rest]), val_nodes, test_nodes)

    def _folds(self, data: LabelledData) -> Iterator[Partition]:
        nodes, _ = _grouped(data, np.random.default_rng(self.split_seed))
        if not 2 <= self.splits <= len(nodes):
            raise UserError(f"task.split=folds needs task.splits from 2 to {len(nodes):,}.")
        if self.train is not None:
            raise UserError("task.train has no meaning with task.split=folds.")
        fold = np.arange(len(nodes)) % self.splits
        for number in range(self.splits):
            rest = nodes[fold != number]
            val, train = _spread(
                rest, min(len(rest), int(len(nodes) * held_out_fractions(self.train, self.val)[0]))
            )
            yield _sorted(train, val, nodes[fold == number])


def _grouped(
    data: LabelledData, rng: np.random.Generator, among: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The labelled nodes and their classes, shuffled within a class and grouped by class.

    Evenly spaced picks from this order are stratified. Multi-label nodes form one group.
    """
    assert data.labels is not None
    nodes = rng.permutation(data.labelled() if among is None else among)
    classes = np.zeros(len(nodes), int) if data.multilabel else data.labels[nodes]
    order = np.argsort(rng.permutation(len(data.classes))[classes], kind="stable")
    return nodes[order], classes[order]


def _spread(nodes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`size` evenly spaced nodes, and the others."""
    picked = np.zeros(len(nodes), bool)
    picked[(2 * np.arange(size) + 1) * len(nodes) // max(2 * size, 1)] = True
    return nodes[picked], nodes[~picked]


def _resample(data: LabelledData, own: Partition, rng: np.random.Generator) -> Partition:
    """A random split with as many nodes in each part, and in each training class, as `own`."""
    nodes, classes = _grouped(data, rng)
    training = np.zeros(len(nodes), bool)
    for label, size in enumerate(np.bincount(classes[np.isin(nodes, own.train)])):
        training[np.flatnonzero(classes == label)[:size]] = True
    rest = rng.permutation(nodes[~training])
    val, test = rest[: len(own.val)], rest[len(own.val) :][: len(own.test)]
    return _sorted(nodes[training], val, test)


def _sorted(*parts: np.ndarray) -> Partition:
    return Partition(*map(np.sort, parts))
