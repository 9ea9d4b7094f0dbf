"""Edges between named nodes, and the tables that are joined to them by name."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedlab.contracts.graph import Graph
from embedlab.datasets.assemble import adjacency_from_edges, report
from embedlab.datasets.classes import Unlabelled
from embedlab.datasets.edge_columns import find_edge_columns
from embedlab.datasets.feature_tables import FeatureTable
from embedlab.datasets.headings import SOURCE, TARGET, WEIGHT
from embedlab.datasets.node_tables import LabelTable
from embedlab.datasets.tables.ids import KnownIds
from embedlab.datasets.tables.names import number_names, report_lookalikes, text_column
from embedlab.datasets.tables.table import Choice, Table
from embedlab.errors import UserError

HEADINGS = (*SOURCE, *TARGET, *WEIGHT)


@dataclass(frozen=True)
class EdgeList:
    origin: str
    sources: pa.ChunkedArray
    targets: pa.ChunkedArray
    weights: np.ndarray | None = None
    nodes: pa.ChunkedArray | None = None  # listed by the file itself, with or without edges

    @classmethod
    def from_table(
        cls, table: Table, source: Choice = None, target: Choice = None, weight: Choice = None
    ) -> "EdgeList":
        sources, targets, weights = find_edge_columns(table, source, target, weight)
        table.announce(source=sources, target=targets, weight=weights)
        ends = table.names(sources, "source"), table.names(targets, "target")
        values = None if weights is None else table.numbers(weights, "weight", least=0)
        return cls(table.name, *ends, values)

    @cached_property
    def _numbered(self) -> tuple[pa.Array, list[np.ndarray]]:
        listed = text_column([]) if self.nodes is None else self.nodes
        if not len(self.sources):
            raise UserError(f"{self.origin} has no edges.")
        return number_names([self.sources, self.targets, listed])

    @cached_property
    def ids(self) -> KnownIds:
        return KnownIds("node", self.origin, self._numbered[0])

    def to_graph(
        self,
        directed: bool,
        labels: LabelTable | None = None,
        features: FeatureTable | None = None,
        multilabel: bool = False,
        unlabelled: Unlabelled = None,
    ) -> Graph:
        own_names, (sources, targets, _) = self._numbered
        names, own, rows = own_names, np.arange(len(own_names)), list[np.ndarray]()
        if tables := [part for part in (labels, features) if part is not None]:
            keys = [part.table.names(part.node, "node") for part in tables]
            names, (own, *rows) = number_names([pa.chunked_array([own_names]), *keys])
            if not names.equals(own_names):
                sources, targets = own[sources], own[targets]
        size = len(names)
        report_lookalikes(self.origin, names, "name")
        broken = pc.sum(pc.match_substring(names, "\n")).as_py()
        report(self.origin, broken, "name", "kept with a line break inside: is a quote left open?")

        known = np.zeros(size, bool)
        known[own] = True
        for part, nodes in zip(tables, rows, strict=True):
            if not known[nodes].any():
                raise UserError(
                    f"{part.table.name} names none of the graph's nodes: it has "
                    f"'{names[nodes[0]]}', and {self.origin} has '{names[sources[0]]}'."
                )
            unknown = len(np.unique(nodes[~known[nodes]]))
            report(part.table.name, unknown, "unknown id", "added to the graph, without edges")

        adjacency = adjacency_from_edges(
            sources, targets, self.weights, size, directed, self.origin
        )
        graph = Graph(names.to_pylist(), adjacency, directed)
        if features is not None:
            x, columns = features.features(rows[-1], size)
            graph = replace(graph, features=x, columns=columns)
        if labels is not None:
            graph = labels.joined_to(graph, rows[0], multilabel, unlabelled)
        return graph
