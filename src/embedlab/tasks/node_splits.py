"""Dividing labelled nodes into training, validation and test parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from embedlab.console import log
from embedlab.contracts.graph import Graph, Partition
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

    def partitions(self, graph: Graph) -> Iterator[Partition]:
        for number, (origin, parts) in enumerate(self._draw(graph)):
            if number == 0:
                train, val, test = map(len, parts)
                log.info(f"Split: {origin}; {train:,} train, {val:,} validation, {test:,} test")
            if not len(parts.train):
                raise UserError("The split leaves no labelled node to train on.")
            yield parts

    def _draw(self, graph: Graph) -> Iterator[tuple[str, Partition]]:
        own = graph.partition if self.train is None and self.val is None else None
        if self.split == "folds":
            yield from ((f"{self.splits} folds", parts) for parts in self._folds(graph))
        elif own is not None and self.split == "auto" and self.splits == 1:
            yield "the data's own", own
        else:
            for number in range(self.splits):
                rng = np.random.default_rng([self.split_seed, number])
                parts = self._random(graph, rng) if own is None else _resample(graph, own, rng)
                yield f"random, seed {self.split_seed}", parts

    def _random(self, graph: Graph, rng: np.random.Generator) -> Partition:
        nodes, classes = _grouped(graph, rng)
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

    def _folds(self, graph: Graph) -> Iterator[Partition]:
        nodes, _ = _grouped(graph, np.random.default_rng(self.split_seed))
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


def _grouped(graph: Graph, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The labelled nodes and their classes, shuffled within a class and grouped by class.

    Evenly spaced picks from this order are stratified. Multi-label nodes form one group.
    """
    assert graph.labels is not None
    nodes = rng.permutation(graph.labelled())
    classes = np.zeros(len(nodes), int) if graph.multilabel else graph.labels[nodes]
    order = np.argsort(rng.permutation(len(graph.classes))[classes], kind="stable")
    return nodes[order], classes[order]


def _spread(nodes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`size` evenly spaced nodes, and the others."""
    picked = np.zeros(len(nodes), bool)
    picked[(2 * np.arange(size) + 1) * len(nodes) // max(2 * size, 1)] = True
    return nodes[picked], nodes[~picked]


def _resample(graph: Graph, own: Partition, rng: np.random.Generator) -> Partition:
    """A random split with as many nodes in each part, and in each training class, as `own`."""
    nodes, classes = _grouped(graph, rng)
    training = np.zeros(len(nodes), bool)
    for label, size in enumerate(np.bincount(classes[np.isin(nodes, own.train)])):
        training[np.flatnonzero(classes == label)[:size]] = True
    rest = rng.permutation(nodes[~training])
    val, test = rest[: len(own.val)], rest[len(own.val) :][: len(own.test)]
    return _sorted(nodes[training], val, test)


def _sorted(*parts: np.ndarray) -> Partition:
    return Partition(*map(np.sort, parts))
