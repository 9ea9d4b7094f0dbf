"""`dataset=edges`: the user's own graph."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec import Struct

from embedlab.contracts.data import Partition
from embedlab.contracts.graph import Graph
from embedlab.datasets import edge_list, networks, node_tables
from embedlab.datasets.arrays import graph_from_arrays, read_mat, read_npz
from embedlab.datasets.edge_list import EdgeList
from embedlab.datasets.linqs import is_linqs, read_linqs
from embedlab.datasets.node_tables import Choice, FeatureLayout, FeatureTable, LabelTable
from embedlab.datasets.tables.source import TableSource
from embedlab.datasets.tables.table import TableFormat
from embedlab.errors import UserError

_ARRAY_READERS = {".npz": read_npz, ".mat": read_mat}


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    source: Choice
    target: Choice
    weight: Choice
    node: Choice
    label: Choice
    split: Choice


@dataclass(frozen=True, kw_only=True)
class Edges(TableSource):
    labels: Path | None
    features: Path | None
    directed: bool
    multilabel: bool
    columns: Columns
    feature_layout: FeatureLayout | None
    labels_format: TableFormat
    features_format: TableFormat

    def load(self) -> Graph:
        if reader := _ARRAY_READERS.get(self.path.suffix.lower()):
            graph = graph_from_arrays(reader(self.path), self.directed, self.path.name)
            return self._join_to(graph) if self.labels or self.features else graph
        if any(suffix.lower() in networks.SUFFIXES for suffix in self.path.suffixes[-2:]):
            network = networks.read_network(self.path)
            edges = networks.edges_of(network, self.path.name, str(self.columns.weight or "weight"))
            attribute = None if self.labels else self.columns.label
            labels = networks.labels_of(network, edges, str(attribute)) if attribute else None
            return self._join(edges, labels)
        if is_linqs(self.path):
            return self._join(*read_linqs(self.path, self.encoding))
        return self._join(self._read_edges())

    def _read_edges(self) -> EdgeList:
        chosen = self.columns.source, self.columns.target, self.columns.weight
        usual = *edge_list.SOURCE, *edge_list.TARGET, *edge_list.WEIGHT
        return EdgeList.from_table(self.read(usual, chosen, name_columns=2), *chosen)

    def _join(
        self,
        edges: EdgeList,
        labels: LabelTable | None = None,
        features: FeatureTable | None = None,
    ) -> Graph:
        if self.labels:
            chosen = self.columns.node, self.columns.label, self.columns.split
            usual = node_tables.NODE + node_tables.LABEL + node_tables.SPLIT
            table = self.read_other("labels", usual, chosen, edges.has)
            labels = LabelTable.find_columns(table, *chosen)
        if self.features:
            headings = {*node_tables.NODE, *node_tables.FEATURE, *node_tables.VALUE}
            table = self.read_other("features", headings, (), edges.has)
            features = FeatureTable.find_columns(table, self.feature_layout, labels)
        return edges.to_graph(self.directed, labels, features, self.multilabel)

    def _join_to(self, graph: Graph) -> Graph:
        """Give a graph that came as arrays the labels or features of the user's tables."""
        names = networks.text_column(graph.names)
        ends = graph.adjacency.tocoo()
        joined = self._join(
            EdgeList(self.path.name, names.take(ends.row), names.take(ends.col), ends.data, names)
        )
        if len(joined.names) != len(graph.names):
            unknown = min(set(joined.names) - set(graph.names))
            raise UserError(f"{self.path.name} has no node '{unknown}', which a table names.")
        position = {name: row for row, name in enumerate(graph.names)}
        order = np.array([position[name] for name in joined.names])
        if not self.features and graph.features is not None:
            joined = replace(joined, features=graph.features[order])
        if not self.labels and graph.labels is not None:
            moved = graph.partition and Partition(
                *(np.flatnonzero(np.isin(order, part)) for part in graph.partition)
            )
            labels = graph.labels[order]
            joined = replace(joined, labels=labels, classes=graph.classes, partition=moved)
        return joined
