"""`task=link`: predicting held-out edges, within one graph or between users and items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from embedlab.console import log
from embedlab.contracts.graph import Graph
from embedlab.contracts.ratings import Ratings
from embedlab.contracts.task import Split, Task
from embedlab.errors import UserError
from embedlab.tasks.edge_splits import Holdout
from embedlab.tasks.graph_links import EdgeSplit
from embedlab.tasks.likes import lowest_like
from embedlab.tasks.ranking import RankingSplit
from embedlab.tasks.rating_splits import EdgeSplitter
from embedlab.tasks.splits import held_out_fractions


@dataclass(frozen=True, kw_only=True)
class Link(EdgeSplitter, Task):
    keep_connected: bool
    min_rating: float | Literal["auto"] | None

    def divide(self, data: Graph | Ratings) -> Iterator[Split]:
        return self._ratings(data) if isinstance(data, Ratings) else self._graph(data)

    def _ratings(self, data: Ratings) -> Iterator[Split]:
        if self.keep_connected:
            raise UserError("task.keep_connected applies to a graph, and this data is ratings.")
        least = lowest_like(data, self.min_rating)
        for parts, rng in self.partitions(data):
            yield RankingSplit(data, parts, self.metrics, least, rng)

    def _graph(self, graph: Graph) -> Iterator[Split]:
        if self.split in ("time", "last"):
            raise UserError(f"task.split={self.split} needs times, which only ratings have.")
        if isinstance(self.min_rating, float):
            raise UserError("task.min_rating applies to ratings, and this data is a graph.")
        val, test = held_out_fractions(self.train, self.val)
        for number, rng in enumerate(self.generators()):
            holdout = Holdout(graph, self.keep_connected, rng)
            if graph.pairs and self.uses_own_split:
                has_val = "val" in graph.pairs and self.val is None
                origin, edges = "the data's own pairs", holdout.given(None if has_val else val)
            else:
                origin, edges = f"random, seed {self.split_seed}", holdout.drawn(val, test)
            if number == 0:
                validating, testing = (int(part.is_edge.sum()) for part in (edges.val, edges.test))
                log.info(f"Split: {origin}; {validating:,} validation and {testing:,} test edges")
            yield EdgeSplit(edges, self.metrics, self.main_metric)
