"""`task=link`: predicting held-out edges, within one graph or between users and items."""

from collections.abc import Iterator
from dataclasses import dataclass

from embedlab.contracts.graph import Graph
from embedlab.contracts.ratings import Ratings
from embedlab.contracts.task import Split, Task
from embedlab.errors import UserError
from embedlab.tasks.graph_links import EdgeSplit
from embedlab.tasks.node_splits import held_out_fractions
from embedlab.tasks.rating_splits import EdgeSplitter
from embedlab.tasks.recommend import RankingSplit


@dataclass(frozen=True, kw_only=True)
class Link(EdgeSplitter, Task):
    name = "link"

    def divide(self, data: Graph | Ratings) -> Iterator[Split]:
        if isinstance(data, Ratings):
            return (RankingSplit(data, *drawn) for drawn in self.partitions(data))
        if self.split in ("time", "last"):
            raise UserError(f"task.split={self.split} needs times, which only ratings have.")
        val, test = held_out_fractions(self.train, self.val)
        draws = enumerate(self.generators())
        return (EdgeSplit(data, val, test, rng, announce=number == 0) for number, rng in draws)
