"""`task=link`: predicting held-out edges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from embedlab.contracts.graph import Graph
from embedlab.contracts.task import Split, Task
from embedlab.contracts.values import Count, Fraction, Natural
from embedlab.tasks.graph_links import EdgeSplit
from embedlab.tasks.node_splits import held_out_fractions


@dataclass(frozen=True, kw_only=True)
class Link(Task):
    name = "link"

    split_seed: Natural
    splits: Count
    train: Fraction | None
    val: Fraction | None

    def divide(self, graph: Graph) -> Iterator[Split]:
        fractions = held_out_fractions(self.train, self.val)
        for number in range(self.splits):
            rng = np.random.default_rng([self.split_seed, number])
            yield EdgeSplit(graph, *fractions, rng, announce=number == 0)
