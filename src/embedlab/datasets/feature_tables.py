"""Tables that give nodes their features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from embedlab.console import log
from embedlab.contracts.data import Features
from embedlab.datasets.assemble import report
from embedlab.datasets.headings import FEATURE, NODE
from embedlab.datasets.node_tables import LabelTable, first_conflict, holds_a_split
from embedlab.datasets.tables.features import Column, encode, fit_columns, match_columns
from embedlab.datasets.tables.ids import KnownIds, find_ids
from embedlab.datasets.tables.names import as_whole_numbers, number_names
from embedlab.datasets.tables.table import Choice, Table
from embedlab.datasets.text_vectors import TextSettings
from embedlab.errors import UserError
from embedlab.limits import require_memory

FeatureLayout = Literal["dense", "sparse"]


@dataclass(frozen=True)
class FeatureTable:
    """Dense, with a row a node and a column a feature, or sparse: node, feature and a value."""

    table: Table
    node: int
    others: list[int]
    sparse: bool
    text: TextSettings = field(default_factory=TextSettings)
    fitted: Sequence[Column] | None = None
    """A run's own columns, when this is new data for it."""

    @classmethod
    def find_columns(
        cls,
        table: Table,
        ids: KnownIds,
        chosen: Choice,
        layout: FeatureLayout | None,
        labels: LabelTable | None,
    ) -> "FeatureTable":
        if len(table.columns) < 2:
            raise UserError(f"{table.name} needs a node column and at least one more.")
        # Labels among the features would give the answers away.
        answers = label_columns(table, labels)
        node = table.find("node", (), chosen)
        if node is None:
            node = find_ids(table, ids, NODE, answers - {0})
        sample = table.sample(1000)
        answers |= {c for c in table.spare(node) if repeats_labels(sample, node, c, labels)}
        for column in sorted(answers & set(table.spare(node))):
            log.warning(f"{table.name}: {table.title(column)} holds labels, so it is not a feature")
        others = table.spare(node, *answers)
        if not others:
            raise UserError(f"{table.name} needs a node column and at least one more.")
        feature = table.find("feature", FEATURE)
        repeats = len(table) - table.distinct(node)
        # Whole repeated rows are a slip in a dense table, and say nothing of the layout.
        if layout is None and len(others) <= 2 and repeats:
            rows = pa.table({str(c): table.text(c) for c in (node, *others)})
            repeats -= len(table) - len(rows.group_by(rows.column_names).aggregate([]))
        sparse = layout == "sparse" or (
            layout is None and len(others) <= 2 and (repeats > 0 or feature is not None)
        )
        if not sparse:
            log.info(f"{table.name}: node = {table.title(node)}, and {len(others):,} other columns")
            return cls(table, node, others, sparse)
        if len(others) > 2:
            raise UserError(f"{table.name} has more columns than node, feature and value.")
        others.sort(key=lambda column: column != feature)
        table.announce(node=node, **dict(zip(("feature", "value"), others, strict=False)))
        return cls(table, node, others, sparse)

    def features(self, nodes: np.ndarray, size: int) -> tuple[Features, dict[str, Any]]:
        """The matrix, and the graph's `columns`. `nodes` numbers the node of each row."""
        lacking = size - len(np.unique(nodes))
        if lacking and self.fitted is not None and not self.sparse and 2 * lacking > size:
            raise UserError(
                f"{self.table.name} has no row for {lacking:,} of the {size:,} nodes. Give the "
                "features of the whole graph, including its old nodes."
            )
        report(self.table.name, lacking, "node", "without a row given zeros")
        features, columns = (self._sparse if self.sparse else self._dense)(nodes, size)
        node = self.table.header[self.node] if self.table.header else None
        return features, {"x": msgspec.to_builtins(columns), "node": node}

    def _dense(self, nodes: np.ndarray, size: int) -> tuple[Features, list[Column]]:
        table = self.table
        if self.fitted is None:
            columns = fit_columns(table, self.others, self.text)
        else:
            columns = match_columns(table, self.others, self.fitted)
        if not columns:
            raise UserError(
                f"{table.name} has no column of numbers, categories or text. Name a column of text "
                "with dataset.text. If its rows are a node and one of its features, give "
                "dataset.feature_layout=sparse."
            )
        values = encode(table, columns)
        if isinstance(values, np.ndarray):
            self._first_rows(nodes, values)
            require_memory(12 * size * values.shape[1], f"The features of {size:,} nodes")
            features = np.zeros((size, values.shape[1]), np.float32)
            features[nodes] = values
            return features, list(columns.values())
        # Equal rows, and hardly any others, have equal sums under arbitrary weights.
        rows = self._first_rows(nodes, values @ np.random.default_rng(0).random(values.shape[1]))
        placing = csr_array((np.ones(len(rows), "f"), (nodes[rows], rows)), (size, len(table)))
        return csr_array(placing @ values).sorted_indices(), list(columns.values())

    def _sparse(self, nodes: np.ndarray, size: int) -> tuple[Features, list[Column]]:
        cells = self.table.names(self.others[0], "feature")
        names, (columns,) = number_names([cells])
        values = np.ones(len(nodes))
        if len(self.others) == 2:
            values = self.table.numbers_with_gaps(self.others[1], "value")
            report(self.table.name, np.isnan(values).sum(), "missing value", "filled with 0")
            values = np.nan_to_num(values)
        rows = self._first_rows(nodes.astype(np.int64) * len(names) + columns, values)
        entries = values[rows].astype(np.float32), (nodes[rows], columns[rows])
        features = csr_array(entries, shape=(size, len(names)))
        features.eliminate_zeros()
        if self.fitted is None:
            return features, [Column("feature", "rows", values=tuple(names.to_pylist()))]
        known = [name for column in self.fitted for name in column.features]
        places = pc.index_in(as_whole_numbers(names), as_whole_numbers(pa.array(known)))
        if places.null_count == len(names):
            raise UserError(
                f"{self.table.name} has none of the run's features, such as '{known[0]}'."
            )
        report(self.table.name, places.null_count, "feature", "that the run never met left out")
        own = np.flatnonzero(places.is_valid())
        moving = np.ones(len(own), "f"), (own, places.drop_null().to_numpy())
        return csr_array(
            features @ csr_array(moving, (len(names), len(known)))
        ).sorted_indices(), list(self.fitted)

    def _first_rows(self, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The first row of each key, once its repeats are known to agree with it."""
        rows = np.unique(keys, return_index=True)[1]
        if len(rows) < len(keys) and (row := first_conflict(keys, values)) is not None:
            raise self.table.error(
                row,
                f"an earlier row gives this node another value. If {self.table.title(self.node)} "
                "does not hold the nodes, choose the column that does with dataset.columns.node.",
            )
        report(self.table.name, len(keys) - len(rows), "repeated row", "merged")
        return rows


def label_columns(table: Table, labels: LabelTable | None) -> set[int]:
    """Those with a label's heading, or the very columns from which the labels were read."""
    headings = {"label", "class", "target"}
    own = (
        []
        if labels is None
        else [c for c in (labels.label, labels.split, *labels.further) if c is not None]
    )
    if labels is not None and labels.table.header:
        headings |= {labels.table.headings[column] for column in own}
    elif labels is not None and labels.table.columns == table.columns:
        return set(own)
    return {column for column, name in enumerate(table.headings) if name and name in headings}


def repeats_labels(
    table: Table, node: int, column: int, labels: LabelTable | None, numbers_too: bool = False
) -> bool:
    """Whether a column of text is the split, or the labels under another heading."""
    if table.holds_numbers(column) and not numbers_too:
        return False
    if labels is None or holds_a_split(table, column):
        return holds_a_split(table, column)
    rows = pc.index_in(table.text(node), labels.table.text(labels.node).combine_chunks())
    theirs = labels.table.text(labels.label).take(rows)
    labelled = pc.not_equal(theirs, "")
    return bool(pc.all(pc.equal(theirs, table.text(column)).filter(labelled)).as_py())
