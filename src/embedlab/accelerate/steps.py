"""An epoch of mini-batches that can be prefetched, shared among processes, and resumed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import torch
from torch import Tensor

from embedlab import distributed
from embedlab.contracts.model import Batches


def shuffled(examples: int, batch_size: int) -> Sequence[Tensor]:
    """The examples' numbers, in batches that are equally large and at most `batch_size`."""
    return torch.randperm(examples).tensor_split(ceil(examples / batch_size))


def in_turn(work: Callable[[int], Any], numbers: Sequence[int], prefetch: bool) -> Iterator[Any]:
    if not prefetch:
        return map(work, numbers)
    from embedlab.kernels.jit import ahead  # which imports numba

    return ahead(work, numbers)


@dataclass(frozen=True)
class Steps:
    """Batch `i` is `finish(prepare(i, own))`, where `own` slices this process's part of `rows[i]`.

    With `prefetch`, `prepare` runs in a second thread, one batch ahead of training. It must then
    use neither a GPU nor the global random generators.
    """

    rows: Sequence[Tensor]
    prepare: Callable[[int, slice], Any]
    finish: Callable[[Any], Any] = lambda batch: batch
    prefetch: bool = False

    def __iter__(self) -> Iterator[Any]:
        return self.starting_at(0)

    def starting_at(self, first: int) -> Iterator[Any]:
        def prepare(number: int) -> Any:
            return self.prepare(number, distributed.share(len(self.rows[number])).rows)

        return map(self.finish, in_turn(prepare, range(first, len(self.rows)), self.prefetch))

    def weight(self, number: int) -> float:
        return distributed.share(len(self.rows[number])).weight

    def as_batches(self) -> Batches:
        return Batches(self, len(self.rows))
