"""`dataset=graphs`: the user's own tables, with a column that says which graph a row belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct

from embedlab.contracts.graph import densify
from embedlab.contracts.graphs import Graphs, GraphStore, offsets_of
from embedlab.datasets import headings
from embedlab.datasets.assemble import report
from embedlab.datasets.classes import Unlabelled
from embedlab.datasets.feature_tables import label_columns, repeats_labels
from embedlab.datasets.many_graphs import checked_store
from embedlab.datasets.node_tables import LabelChoice, LabelTable, each_choice
from embedlab.datasets.tables.features import Column, encode, fit_columns, match_columns
from embedlab.datasets.tables.ids import KnownIds
from embedlab.datasets.tables.names import number_names
from embedlab.datasets.tables.source import Inputs, TableSource
from embedlab.datasets.tables.table import Choice, Table, TableFormat
from embedlab.datasets.text_vectors import TextSettings
from embedlab.errors import UserError

_NODE = (*headings.NODE, *headings.spellings("node", "atom"))


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    graph: Choice
    source: Choice
    target: Choice
    node: Choice
    label: LabelChoice
    split: Choice


class _Rows(NamedTuple):
    """A table of edges or of nodes. `keys` are its columns of the graph, and then of nodes."""

    table: Table
    keys: list[int]

    def column(self, key: int, role: str) -> pa.ChunkedArray:
        return self.table.names(self.keys[key], role)


@dataclass(frozen=True, kw_only=True)
class OwnGraphs(TableSource):
    kind = "graphs"
    tables = "edges", "labels", "features"

    labels: Path | None
    features: Path | None
    directed: bool
    unlabelled: Unlabelled
    columns: Columns
    labels_format: TableFormat
    features_format: TableFormat
    fitted: dict[str, list[Column]] | None = None
    """A run's own columns, when this is new data for it."""

    def assemble(self, inputs: Inputs) -> Graphs:
        edges, nodes = self._edges(inputs), self._nodes(inputs)
        named = [(edges, 1), (edges, 2), *([(nodes, 1)] if nodes else [])]
        names, owners = number_names([rows.column(0, "graph") for rows, _ in named])
        node_names, within = number_names([rows.column(key, "node") for rows, key in named])
        keys = [
            graph.astype(np.int64) * len(node_names) + node
            for graph, node in zip(owners, within, strict=True)
        ]
        known = np.unique(np.concatenate(keys))  # a node is a graph and a name
        sources, targets, *listed = (np.searchsorted(known, part) for part in keys)
        sizes = np.bincount(known // len(node_names))
        labels = self._labels(inputs, KnownIds("graph", edges.table.name, names))

        # Sorted, so that the order of the rows changes nothing.
        order = np.unique(sources * len(known) + targets, return_index=True)[1]
        repeats = len(sources) - len(order)
        report(edges.table.name, repeats, "repeated edge", "merged, keeping the first")
        of_edge = owners[0][order]
        edge_index = np.stack([sources, targets])[:, order] - offsets_of(sizes)[of_edge]
        columns: dict[str, Any] = {}
        if (edge_attr := self._encoded(edges, labels, "edge_attr", columns)) is not None:
            edge_attr = edge_attr[order]
        x = None
        if nodes and (values := self._encoded(nodes, labels, "x", columns)) is not None:
            x = _by_node(nodes.table, values, listed[0], len(known))
        counts = np.bincount(of_edge, minlength=len(sizes))
        store = GraphStore.of_arrays(sizes, counts, edge_index, x, edge_attr)
        store = checked_store(store, names.to_pylist(), self.directed, edges.table.name)
        graphs = Graphs(names.to_pylist(), store, columns=columns)
        return graphs if labels is None else self._with_labels(graphs, names, labels)

    def _edges(self, inputs: Inputs) -> _Rows:
        roles = {
            "graph": (headings.GRAPH, self.columns.graph),
            "source": (headings.SOURCE, self.columns.source),
            "target": (headings.TARGET, self.columns.target),
        }
        usual, chosen = zip(*roles.values(), strict=True)
        table = self.read(inputs, "edges", self.reading(chain(*usual), chosen))
        return _Rows(table, _key_columns(table, roles))

    def _nodes(self, inputs: Inputs) -> _Rows | None:
        if "features" not in inputs:
            return None
        roles = {"graph": (headings.GRAPH, self.columns.graph), "node": (_NODE, self.columns.node)}
        usual, chosen = zip(*roles.values(), strict=True)
        table = self.read_other(inputs, "features", chain(*usual), chosen, lambda _: False)
        return _Rows(table, _key_columns(table, roles))

    def _labels(self, inputs: Inputs, ids: KnownIds) -> LabelTable | None:
        if "labels" not in inputs:
            return None
        chosen, usual = self.columns, (*headings.GRAPH, *headings.LABEL, *headings.SPLIT)
        picked = chosen.graph, *each_choice(chosen.label), chosen.split
        table = self.read_other(inputs, "labels", usual, picked, ids.__contains__)
        key = chosen.graph if headings.heading(str(chosen.graph)) in table.headings else None
        id_headings = *headings.GRAPH, "id", "name"
        return LabelTable.find_columns(table, ids, key, chosen.label, chosen.split, id_headings)

    def _encoded(
        self, rows: _Rows, labels: LabelTable | None, name: str, columns: dict[str, Any]
    ) -> np.ndarray | None:
        """The features of each row, if there are any. It adds to `columns` what they came from."""
        table, places = rows.table, rows.table.spare(*rows.keys)
        if self.fitted is None:
            hidden = [place for place in places if _gives_away(rows, place, labels)]
            fate = f"about labels left out: {table.titles(hidden)}"
            report(table.name, len(hidden), "column", fate)
            found = fit_columns(table, [p for p in places if p not in hidden], TextSettings())
        else:
            found = match_columns(table, places, self.fitted.get(name, ()))
        if not found:
            return None
        columns[name] = msgspec.to_builtins(list(found.values()))
        return densify(encode(table, found))

    def _with_labels(self, graphs: Graphs, names: pa.Array, labels: LabelTable) -> Graphs:
        table = labels.table
        both = [pa.chunked_array([names]), table.names(labels.node, "graph")]
        every, (own, theirs) = number_names(both)
        rows = np.full(len(every), -1)
        rows[own] = np.arange(len(own))
        if not (is_known := rows[theirs] >= 0).any():
            raise UserError(f"{table.name} names none of the graphs, such as '{names[0]}'.")
        report(table.name, (~is_known).sum(), "row", "left out, whose graph has no edge or node")
        labels = replace(labels, table=table.take(np.flatnonzero(is_known)))
        return labels.joined_to(graphs, rows[theirs][is_known], False, self.unlabelled)


def _gives_away(rows: _Rows, place: int, labels: LabelTable | None) -> bool:
    """Whether a column has one value a graph, and is headed as the labels are, or repeats them.

    An atom's `label`, or its coordinate `y`, varies within a graph, and so is a feature.
    """
    table, key = rows.table, rows.keys[0]
    pairs = pa.table({"graph": table.text(key), "value": table.text(place)})
    if labels is None or len(pairs.group_by(["graph", "value"]).aggregate([])) > table.distinct(
        key
    ):
        return False
    is_headed = place in label_columns(table, labels) or "y" in table.headings[place : place + 1]
    return is_headed or repeats_labels(table.sample(1000), key, place, labels, numbers_too=True)


def _by_node(table: Table, values: np.ndarray, nodes: np.ndarray, size: int) -> np.ndarray:
    _, first = np.unique(nodes, return_index=True)
    if len(first) < len(nodes):
        repeat = np.setdiff1d(np.arange(len(nodes)), first)[0]
        raise table.error(repeat, "an earlier row has the same graph and node.")
    if 2 * len(nodes) < size:
        raise UserError(f"{table.name} has only {len(nodes):,} of the edges' {size:,} nodes.")
    report(table.name, size - len(nodes), "node", "without a row given zeros")
    x = np.zeros((size, values.shape[1]), np.float32)
    x[nodes] = values
    return x


def _key_columns(table: Table, roles: Mapping[str, tuple[Sequence[str], Choice]]) -> list[int]:
    """By heading, or without a header in this order."""
    found = {role: table.find(role, *how) for role, how in roles.items()}
    spare = table.spare(*found.values())
    lacking = [role for role, column in found.items() if column is None]
    if lacking and (table.header or len(spare) < len(lacking)):
        raise UserError(
            f"{table.name} needs a {lacking[0]} column, and has: {table.titles()}. "
            f"Choose it with dataset.columns.{lacking[0]}."
        )
    found |= dict(zip(lacking, spare, strict=False))
    table.announce(
        **found, **{f"feature {n}": c for n, c in enumerate(spare[len(lacking) :][:12], 1)}
    )
    return [column for column in found.values() if column is not None]
