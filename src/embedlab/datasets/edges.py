"""`dataset=edges`: the user's own graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from embedlab.contracts.data import Partition
from embedlab.contracts.graph import Graph
from embedlab.datasets import edge_list, headings, matrices, networks
from embedlab.datasets.arrays import graph_from_arrays, read_mat, read_npz
from embedlab.datasets.assemble import checked_features
from embedlab.datasets.classes import Unlabelled
from embedlab.datasets.edge_list import EdgeList
from embedlab.datasets.feature_tables import FeatureLayout, FeatureTable
from embedlab.datasets.linqs import is_linqs, read_linqs
from embedlab.datasets.node_tables import LabelChoice, LabelTable, each_choice
from embedlab.datasets.tables.features import Column
from embedlab.datasets.tables.names import text_column
from embedlab.datasets.tables.read import parse_table
from embedlab.datasets.tables.source import Inputs, TableSource
from embedlab.datasets.tables.table import Choice, Table, TableFormat
from embedlab.datasets.text_files import BINARY_TABLES, format_suffix, read_text
from embedlab.datasets.text_vectors import TextChoice, TextSettings
from embedlab.errors import UserError

_ARRAY_READERS: dict[str, Callable[[Path], dict[str, Any]]] = {
    ".npz": read_npz,
    ".mat": read_mat,
    ".npy": lambda path: {"edges": matrices.read_npy(path)},
}


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    source: Choice
    target: Choice
    weight: Choice
    node: Choice
    label: LabelChoice
    split: Choice


@dataclass(frozen=True, kw_only=True)
class Edges(TableSource):
    tables = "edges", "labels", "features"

    labels: Path | None
    features: Path | None
    directed: bool
    multilabel: bool
    unlabelled: Unlabelled
    columns: Columns
    feature_layout: FeatureLayout | None
    labels_format: TableFormat
    features_format: TableFormat
    text: TextChoice
    text_encoder: str | None
    mmap: bool | None = None
    fitted: list[Column] | None = None
    fitted_node: str | None = None
    """A run's own feature columns, and the heading of its nodes, when this is new data for it."""

    def assemble(self, inputs: Inputs) -> Graph:
        path = inputs["edges"]
        reading = self.reading(edge_list.HEADINGS, self._edge_columns, name_columns=2)
        if not isinstance(path, Path) or path.suffix.lower() in BINARY_TABLES:
            return self._join(inputs, self._edges_of(self.read(inputs, "edges", reading)))
        if reader := _ARRAY_READERS.get(path.suffix.lower()):
            return self._of_arrays(inputs, reader(path))
        if is_linqs(path):
            return self._join(inputs, *read_linqs(path, self.encoding))
        if format_suffix(path) == ".mtx":
            graph = matrices.read_matrix_market(path, self.encoding, self.directed)
            return self._join_to(inputs, graph)
        if format_suffix(path) in networks.XML_SUFFIXES:
            return self._join_network(inputs, networks.read_network(path))
        text = read_text(path, self.encoding)
        if (network := networks.parse_network(text, path, reading)) is not None:
            return self._join_network(inputs, network)
        edges = self._edges_of(parse_table(text, path.name, reading))
        del text  # as large as the table
        return self._join(inputs, edges)

    @property
    def _edge_columns(self) -> tuple[Choice, Choice, Choice]:
        return self.columns.source, self.columns.target, self.columns.weight

    def _of_arrays(self, inputs: Inputs, arrays: dict[str, Any]) -> Graph:
        origin = inputs["edges"].name
        if not self.mmap:
            return self._join_to(inputs, graph_from_arrays(arrays, self.directed, origin))
        # Rows are nodes already, so a large graph need not go through the nodes' names.
        x, name = matrices.mapped_features(inputs.get("features"))
        tables = {key: given for key, given in inputs.items() if key != "features"}
        if isinstance(labels := tables.get("labels"), Path) and matrices.is_array(labels):
            arrays["y"] = np.asarray(matrices.read_npy(tables.pop("labels")))
        graph = graph_from_arrays(arrays, self.directed, origin, len(x))
        arrays.clear()  # the edges, as they were read
        if len(tables) > 1:
            return self._join_to(inputs, graph)
        return replace(graph, features=checked_features(x, len(graph.names), name, as_is=True))

    def _edges_of(self, table: Table) -> EdgeList:
        is_open = self._edge_columns == (None, None, None)
        matrix = matrices.edges_of_matrix(table) if is_open else None
        return matrix or EdgeList.from_table(table, *self._edge_columns)

    def _join_network(self, inputs: Inputs, network: Any) -> Graph:
        edges = networks.edges_of(network, inputs["edges"].name, self.columns.weight)
        attribute = None if "labels" in inputs else self.columns.label
        labels = networks.labels_of(network, edges, str(attribute)) if attribute else None
        return self._join(inputs, edges, labels)

    def _join(
        self,
        inputs: Inputs,
        edges: EdgeList,
        labels: LabelTable | None = None,
        features: FeatureTable | None = None,
        order: list[str] | None = None,
    ) -> Graph:
        """`order` is that of the nodes in the graph's file, which an array's rows follow."""
        if self.mmap:
            return self._join_mapped(inputs, edges, labels, order)
        ids, columns = edges.ids, self.columns
        usual = {
            "labels": (*headings.NODE, *headings.LABEL, *headings.SPLIT),
            "features": (*headings.NODE, *headings.FEATURE, *headings.VALUE),
        }
        text = TextSettings(self.text, self.text_encoder)
        chosen = columns.node, *each_choice(columns.label), columns.split, *text.headings
        chosen += tuple(c.name for c in self.fitted or () if not c.name.isdecimal())
        tables = {
            name: self.read_other(inputs, name, usual[name], chosen, ids.__contains__)
            for name in usual
            if name in inputs and not matrices.is_array(inputs[name])
        }
        node = _node_choices(tables, columns.node)
        if "features" in tables and self.fitted_node in (tables["features"].header or ()):
            node["features"] = self.fitted_node

        if "labels" in tables:
            labels = LabelTable.find_columns(
                tables["labels"], ids, node["labels"], columns.label, columns.split
            )
        elif "labels" in inputs:
            table = matrices.table_of_array(inputs["labels"], "labels", ids, order)
            labels = LabelTable(table, 0, 1, None, tuple(range(2, len(table.columns))))
        if "features" in tables:
            layout = self.feature_layout or ("dense" if text.headings else None)
            features = FeatureTable.find_columns(
                tables["features"], ids, node["features"], layout, labels
            )
        elif "features" in inputs:
            table = matrices.table_of_array(inputs["features"], "features", ids, order)
            features = FeatureTable(table, 0, table.spare(0), sparse=False)
        if features is not None:
            features = replace(features, text=text, fitted=self.fitted)
        graph = edges.to_graph(self.directed, labels, features, self.multilabel, self.unlabelled)
        text.require_used(column["kind"] for column in graph.columns.get("x", ()))
        return graph

    def _join_mapped(
        self, inputs: Inputs, edges: EdgeList, labels: LabelTable | None, order: list[str] | None
    ) -> Graph:
        """The file cannot be reordered, so the nodes must already be in the order of its rows."""
        x, name = matrices.mapped_features(inputs.get("features"))
        rows = order or matrices.row_names(len(x), name, edges.ids)
        others = {key: given for key, given in inputs.items() if key != "features"}
        with_all_rows = replace(edges, nodes=text_column(rows))
        graph = replace(self, mmap=None)._join(others, with_all_rows, labels, order=order)
        if graph.names != rows:
            raise UserError(
                f"With dataset.mmap=true, every node must be the number of a row of {name}, "
                "in the edges and in the labels."
            )
        return replace(graph, features=checked_features(x, len(rows), name, as_is=True))

    def _join_to(self, inputs: Inputs, graph: Graph) -> Graph:
        """Give a graph that came as arrays the labels or features of the user's tables."""
        if len(inputs) == 1 and not self.mmap:
            return graph
        origin, names = inputs["edges"].name, text_column(graph.names)
        ends = graph.adjacency.tocoo()
        edges = EdgeList(origin, names.take(ends.row), names.take(ends.col), ends.data, names)
        joined = self._join(inputs, edges, order=graph.names)
        if len(joined.names) != len(graph.names):
            unknown = min(set(joined.names) - set(graph.names))
            raise UserError(
                f"{origin} has no node '{unknown}', which a table names. "
                f"Its nodes go from '{graph.names[0]}' to '{graph.names[-1]}'."
            )
        position = {name: row for row, name in enumerate(graph.names)}
        order = np.array([position[name] for name in joined.names])
        if "features" not in inputs and graph.features is not None:
            joined = replace(joined, features=graph.features[order])
        if "labels" not in inputs and (graph.labels is not None or graph.values is not None):
            moved = graph.partition and Partition(
                *(np.flatnonzero(np.isin(order, part)) for part in graph.partition)
            )
            labels, values = (None if a is None else a[order] for a in (graph.labels, graph.values))
            joined = replace(joined, labels=labels, classes=graph.classes, partition=moved)
            joined = replace(joined, values=values, value_names=graph.value_names)
        return joined


def _node_choices(tables: dict[str, Table], chosen: Choice) -> dict[str, Choice]:
    """A heading holds for each table that has it, and anything else for the first table."""
    name = headings.heading(str(chosen))
    has_it = [
        key
        for key, table in tables.items()
        if name in table.headings or (chosen == "index" and table.index)
    ]
    applies = has_it if has_it and not name.isdecimal() else list(tables)[:1]
    return {key: chosen if key in applies else None for key in tables}
