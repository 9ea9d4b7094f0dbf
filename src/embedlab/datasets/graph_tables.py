"""`dataset=graphs`: the user's own tables, with a column that says which graph a row belongs to."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct

from embedlab.contracts.graph import densify
from embedlab.contracts.graphs import Graphs, GraphStore, offsets_of
from embedlab.datasets import headings
from embedlab.datasets.assemble import report
from embedlab.datasets.classes import Unlabelled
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
        chosen = self.columns
        usual = *headings.GRAPH, *headings.SOURCE, *headings.TARGET
        edges = self.read(
            inputs, "edges", self.reading(usual, (chosen.graph, chosen.source, chosen.target))
        )
        of_edge, source, target = _key_columns(
            edges,
            graph=(headings.GRAPH, chosen.graph),
            source=(headings.SOURCE, chosen.source),
            target=(headings.TARGET, chosen.target),
        )
        graphs, nodes = (
            [edges.names(of_edge, "graph")] * 2,
            [edges.names(c, "node") for c in (source, target)],
        )
        if "features" in inputs:
            picked = chosen.graph, chosen.node
            table = self.read_other(
                inputs, "features", (*headings.GRAPH, *_NODE), picked, lambda _: False
            )
            keys = _key_columns(
                table, graph=(headings.GRAPH, chosen.graph), node=(_NODE, chosen.node)
            )
            graphs.append(table.names(keys[0], "graph"))
            nodes.append(table.names(keys[1], "node"))

        names, owners = number_names(graphs)
        node_names, within = number_names(nodes)
        pairs = [
            graph.astype(np.int64) * len(node_names) + node
            for graph, node in zip(owners, within, strict=True)
        ]
        known = np.unique(np.concatenate(pairs))  # a node is a graph and a name
        rows = [np.searchsorted(known, part) for part in pairs]
        sizes = np.bincount(known // len(node_names))

        # Sorted, so that the order of the rows changes nothing.
        order = np.unique(rows[0] * len(known) + rows[1], return_index=True)[1]
        report(edges.name, len(edges) - len(order), "repeated edge", "merged, keeping the first")
        edge_index = np.stack(rows[:2])[:, order] - offsets_of(sizes)[owners[0][order]]
        columns: dict[str, Any] = {}
        edge_attr = self._encoded(edges, edges.spare(of_edge, source, target), "edge_attr", columns)
        x = None
        if "features" in inputs:
            x = self._by_node(table, keys, rows[2], len(known), columns)
        counts = np.bincount(owners[0][order], minlength=len(sizes))
        store = GraphStore.of_arrays(
            sizes, counts, edge_index, x, None if edge_attr is None else edge_attr[order]
        )
        listed = names.to_pylist()
        found = Graphs(
            listed, checked_store(store, listed, self.directed, edges.name), columns=columns
        )
        return self._with_labels(found, inputs, names, edges.name) if "labels" in inputs else found

    def _by_node(
        self, table: Table, keys: list[int], rows: np.ndarray, size: int, columns: dict[str, Any]
    ) -> np.ndarray | None:
        _, first = np.unique(rows, return_index=True)
        if len(first) < len(rows):
            repeat = np.setdiff1d(np.arange(len(rows)), first)[0]
            raise table.error(repeat, "an earlier row has the same graph and node.")
        if (values := self._encoded(table, table.spare(*keys), "x", columns)) is None:
            return None
        if 2 * len(rows) < size:
            raise UserError(f"{table.name} has only {len(rows):,} of the edges' {size:,} nodes.")
        report(table.name, size - len(rows), "node", "without a row given zeros")
        x = np.zeros((size, values.shape[1]), np.float32)
        x[rows] = values
        return x

    def _encoded(
        self, table: Table, places: list[int], name: str, columns: dict[str, Any]
    ) -> np.ndarray | None:
        if self.fitted is None:
            answers = {
                *map(str, each_choice(self.columns.label)),
                "label",
                "class",
                "target",
                "y",
                "split",
            }
            answers = set(map(headings.heading, answers))
            hidden = [p for p in places if table.header and table.headings[p] in answers]
            report(
                table.name, len(hidden), "column", f"about labels left out: {table.titles(hidden)}"
            )
            found = fit_columns(table, [p for p in places if p not in hidden], TextSettings())
        else:
            found = match_columns(table, places, self.fitted.get(name, ()))
        if not found:
            return None
        columns[name] = msgspec.to_builtins(list(found.values()))
        return densify(encode(table, found))

    def _with_labels(self, graphs: Graphs, inputs: Inputs, names: pa.Array, origin: str) -> Graphs:
        chosen, ids = self.columns, KnownIds("graph", origin, names)
        usual = *headings.GRAPH, *headings.LABEL, *headings.SPLIT
        picked = chosen.graph, *each_choice(chosen.label), chosen.split
        table = self.read_other(inputs, "labels", usual, picked, ids.__contains__)
        key = chosen.graph if headings.heading(str(chosen.graph)) in table.headings else None
        labels = LabelTable.find_columns(
            table, ids, key, chosen.label, chosen.split, (*headings.GRAPH, "id", "name")
        )
        every, (own, theirs) = number_names(
            [pa.chunked_array([names]), table.names(labels.node, "graph")]
        )
        rows = np.full(len(every), -1)
        rows[own] = np.arange(len(own))
        is_known = rows[theirs] >= 0
        if not is_known.any():
            raise UserError(f"{table.name} names none of the graphs of {origin}.")
        report(table.name, (~is_known).sum(), "row", "left out, whose graph has no edge or node")
        labels, rows = (
            replace(labels, table=table.take(np.flatnonzero(is_known))),
            rows[theirs][is_known],
        )
        return labels.joined_to(graphs, rows, False, self.unlabelled)


def _key_columns(table: Table, **roles: tuple[tuple[str, ...], Choice]) -> list[int]:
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
