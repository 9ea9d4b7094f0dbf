"""Edges between named nodes, and the tables that are joined to them by name."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedlab.contracts.graph import Graph
from embedlab.datasets.assemble import adjacency_from_edges, report
from embedlab.datasets.node_tables import Choice, FeatureTable, LabelTable
from embedlab.datasets.tables.names import count_lookalikes, number_names
from embedlab.datasets.tables.table import Table
from embedlab.errors import UserError

SOURCE = ("source", "src", "from", "fromnodeid", "sourceid", "node1", "id1", "start", "citing")
TARGET = ("target", "dst", "to", "tonodeid", "targetid", "node2", "id2", "end", "cited", "dest")
WEIGHT = ("weight", "weights", "edgeweight", "value", "strength", "count")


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
        found = [table.find("source", SOURCE, source), table.find("target", TARGET, target)]
        weights = table.find("weight", WEIGHT, weight)
        spare = table.spare(*found, weights)
        if found.count(None) > len(spare) or (found[0] is not None and found[0] == found[1]):
            raise UserError(
                f"{table.name} needs a source and a target column. If it has both, give "
                f"{table.reading.key}.delimiter, or dataset.columns.source and .target."
            )
        sources, targets = (spare.pop(0) if column is None else column for column in found)
        # A named column is a weight only if its name says so: `depth` and `year` are not.
        if weight is None and table.header is None and spare and table.holds_numbers(spare[0]):
            weights = spare[0]
        table.announce(source=sources, target=targets, weight=weights)
        ends = table.names(sources, "source"), table.names(targets, "target")
        values = None if weights is None else table.numbers(weights, "weight", least=0)
        return cls(table.name, *ends, values)

    def has(self, name: str) -> bool:
        columns = (self.sources, self.targets, self.nodes)
        return any(c is not None and pc.index(c, name).as_py() >= 0 for c in columns)

    def to_graph(
        self,
        directed: bool,
        labels: LabelTable | None = None,
        features: FeatureTable | None = None,
        multilabel: bool = False,
    ) -> Graph:
        listed = pa.chunked_array([], pa.string()) if self.nodes is None else self.nodes
        tables = [part for part in (labels, features) if part is not None]
        keys = [part.table.names(part.node, "node") for part in tables]
        names, (sources, targets, own, *rows) = number_names(
            [self.sources, self.targets, listed, *keys]
        )
        size = len(names)
        report(
            self.origin,
            count_lookalikes(names),
            "name",
            "kept apart from a lookalike (case, accents)",
        )

        broken = pc.sum(pc.match_substring(names, "\n")).as_py()
        report(self.origin, broken, "name", "kept with a line break inside: is a quote left open?")

        known = np.zeros(size, bool)
        known[sources] = known[targets] = known[own] = True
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
            graph = replace(graph, features=features.features(rows[-1], size))
        if labels is not None:
            values, classes = labels.labels(rows[0], size, multilabel)
            graph = replace(graph, labels=values, classes=classes)
            graph = replace(graph, partition=labels.partition(rows[0], graph.labelled()))
        return graph
