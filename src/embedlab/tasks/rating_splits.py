"""Dividing ratings into training, validation and test parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from embedlab.contracts.data import Partition
from embedlab.contracts.ratings import ITEMS, USERS, Context, Ratings
from embedlab.contracts.values import Count, Fraction, Natural
from embedlab.errors import UserError
from embedlab.tasks.splits import announce, held_out_fractions


@dataclass(frozen=True, kw_only=True)
class EdgeSplitter:
    """The settings that every task on edges shares."""

    split: Literal["auto", "random", "time", "last"]
    split_seed: Natural
    splits: Count
    train: Fraction | None
    val: Fraction | None

    @property
    def uses_own_split(self) -> bool:
        """Whether a split that comes with the data is used."""
        return (self.split, self.splits, self.train) == ("auto", 1, None)

    def generators(self) -> Iterator[np.random.Generator]:
        return (np.random.default_rng([self.split_seed, number]) for number in range(self.splits))

    def partitions(self, data: Ratings) -> Iterator[tuple[Partition, np.random.Generator]]:
        own = data.partition if self.uses_own_split else None
        if self.split in ("time", "last") and data.time is None:
            raise UserError(f"task.split={self.split} needs times, and the data has none.")
        for number, rng in enumerate(self.generators()):
            parts = self._draw(data, rng) if own is None else self._with_validation(own, rng)
            if number == 0:
                announce("the data's own" if own else self.split.replace("auto", "random"), parts)
            if not len(parts.train):
                raise UserError("The split leaves nothing to train on.")
            yield Partition(*map(np.sort, parts)), rng

    def _draw(self, data: Ratings, rng: np.random.Generator) -> Partition:
        order = rng.permutation(len(data.user))  # this also breaks ties in time
        if data.time is not None and self.split == "last":
            order = order[np.lexsort((data.time[order], data.user[order]))]
            sizes = np.bincount(data.user)
            from_end = np.repeat(sizes.cumsum(), sizes) - np.arange(len(order))
            from_end[np.repeat(sizes, sizes) < 3] = 3  # such users have nothing to spare
            return Partition(order[from_end > 2], order[from_end == 2], order[from_end == 1])
        if data.time is not None and self.split == "time":
            order = order[np.argsort(data.time[order], kind="stable")]
        val, test = (int(len(order) * f + 1e-6) for f in held_out_fractions(self.train, self.val))
        return Partition(*np.split(order, [len(order) - val - test, len(order) - test]))

    def _with_validation(self, own: Partition, rng: np.random.Generator) -> Partition:
        """The test part stays. Validation is drawn from the rest if none is given, or `val` is."""
        if len(own.val) and self.val is None:
            return own
        rows = np.sort(np.concatenate([own.train, own.val]))
        size = int(len(rows) * held_out_fractions(None, self.val)[0])
        val, train = np.split(rng.permutation(rows), [size])
        return Partition(train, val, own.test)


def context_without(data: Ratings, parts: Partition) -> Context:
    """No other relation between users and items may hold a pair that is held out."""
    held = np.concatenate([parts.val, parts.test])
    pairs = data.user[held].astype(np.int64) * len(data.items) + data.item[held]
    relations = [
        relation._replace(edges=edges[:, ~np.isin(edges[0] * len(data.items) + edges[1], pairs)])
        if relation[:2] == (USERS, ITEMS)
        else relation
        for relation in data.context.relations
        for edges in [relation.edges.astype(np.int64)]
    ]
    return replace(data.context, relations=relations)
