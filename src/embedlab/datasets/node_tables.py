"""Tables that say something about nodes: labels, a split, features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from embedlab.console import log
from embedlab.contracts.data import UNLABELLED, Features, Partition
from embedlab.datasets.assemble import report
from embedlab.datasets.tables.names import number_names
from embedlab.datasets.tables.table import Table, heading
from embedlab.errors import UserError
from embedlab.limits import require_memory

NODE = ("node", "nodeid", "id", "name", "nodename", "vertex", "paperid", "userid", "user")
LABEL = ("label", "class", "target", "category", "y", "group", "community", "classlabel", "labels")
SPLIT = ("split", "set", "partition", "subset")
FEATURE = ("featureid", "feature", "featurename", "attribute", "word", "term")
VALUE = ("value", "weight", "count")

Choice = str | int | None
FeatureLayout = Literal["dense", "sparse"]
_PARTS = {"train": 0, "training": 0, "test": 2, "testing": 2, "": -1} | dict.fromkeys(
    ("val", "valid", "validation", "dev"), 1
)


def split_parts(table: Table, column: int) -> np.ndarray:
    """0 for training, 1 for validation, 2 for testing, and -1 where the cell is empty."""
    places = pc.index_in(pc.utf8_lower(table.text(column)), pa.array(list(_PARTS)))
    if places.null_count:
        row = pc.index(places.is_null(), True).as_py()
        raise table.error(
            row,
            f"the split '{table.text(column)[row]}' is not train, val or test. "
            "To ignore this column, give dataset.columns.split=none.",
        )
    return np.array(list(_PARTS.values()))[places.to_numpy()]


def first_conflict(keys: np.ndarray, values: np.ndarray) -> int | None:
    """The first row whose value differs from that of an earlier row with the same key."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    differs = (values != values[first[inverse]]).reshape(len(keys), -1).any(1)
    return int(differs.argmax()) if differs.any() else None


@dataclass(frozen=True)
class LabelTable:
    table: Table
    node: int
    label: int
    split: int | None

    @classmethod
    def find_columns(cls, table: Table, node: Choice, label: Choice, split: Choice) -> "LabelTable":
        split_column = table.find("split", SPLIT, split)
        label_column = table.find("label", LABEL, label)
        node_column = table.find("node", NODE, node)
        if node_column is None:
            node_column = 0 if label_column != 0 else 1
        spare = table.spare(node_column, split_column)
        if split is None and table.header is None and len(spare) == 2:
            words = pc.utf8_lower(table.text(spare[1])).unique().to_pylist()
            split_column = spare.pop() if set(words) <= _PARTS.keys() else None
        if label_column is None and len(spare) == 1:
            label_column = spare[0]
        if label_column is None or node_column == label_column or len(table.columns) < 2:
            there = ", ".join(map(table.title, range(min(len(table.columns), 20))))
            raise UserError(
                f"{table.name} needs a node and a label column, and has: {there}. "
                "Choose them with dataset.columns.node and dataset.columns.label."
            )
        table.announce(node=node_column, label=label_column, split=split_column)
        return cls(table, node_column, label_column, split_column)

    def labels(
        self, nodes: np.ndarray, size: int, multilabel: bool
    ) -> tuple[np.ndarray, list[str]]:
        """`nodes` numbers the node of each row. An empty cell gives no label."""
        table = self.table
        given = pc.not_equal(table.text(self.label), "")
        rows = np.flatnonzero(given)
        classes, (codes,) = number_names([table.text(self.label).filter(given)])
        nodes = nodes[rows]
        distinct = len(np.unique(nodes.astype(np.int64) * len(classes) + codes))
        report(table.name, len(rows) - distinct, "repeated row", "merged")
        labels: np.ndarray
        if multilabel:
            require_memory(size * len(classes), f"{len(classes):,} labels for {size:,} nodes")
            labels = np.zeros((size, len(classes)), bool)
            labels[nodes, codes] = True
        else:
            if len(rows) and (row := first_conflict(nodes, codes)) is not None:
                raise table.error(
                    rows[row],
                    f"'{table.text(self.node)[rows[row]]}' already has another label. "
                    "If nodes can have several, give dataset.multilabel=true.",
                )
            labels = np.full(size, UNLABELLED)
            labels[nodes] = codes
        names = classes.to_pylist()
        log.info(f"{table.name}: classes {', '.join(names[:12])}{', ...' * (len(names) > 12)}")
        return labels, names

    def partition(self, nodes: np.ndarray, labelled: np.ndarray) -> Partition | None:
        if self.split is None:
            return None
        parts = split_parts(self.table, self.split)
        if (row := first_conflict(nodes, parts)) is not None:
            raise self.table.error(row, "this node is already in another part of the split.")
        usable = np.isin(nodes, labelled)
        report(self.table.name, (usable & (parts < 0)).sum(), "label", "without a split not used")
        report(self.table.name, (~usable & (parts >= 0)).sum(), "row", "without a label not used")
        return Partition(*(np.unique(nodes[usable & (parts == p)]).astype(int) for p in range(3)))


@dataclass(frozen=True)
class FeatureTable:
    """Dense, with a row a node and a column a feature, or sparse: node, feature and a value."""

    table: Table
    node: int
    others: list[int]
    sparse: bool

    @classmethod
    def find_columns(
        cls, table: Table, layout: FeatureLayout | None, labels: LabelTable | None
    ) -> "FeatureTable":
        node = table.find("node", NODE, None) or 0
        # Labels among the features would give the answers away.
        answers = {table.find("label", [name], None) for name in ("label", "class", "target")}
        if labels is not None:
            own = [column for column in (labels.label, labels.split) if column is not None]
            if labels.table.header:
                headings = [heading(labels.table.header[column]) for column in own]
                answers |= {table.find("label", [name], None) for name in headings}
            elif labels.table.columns == table.columns:
                answers |= set(own)
        for column in answers & set(table.spare(node)):
            assert column is not None
            log.warning(f"{table.name}: {table.title(column)} is about labels, so is no feature")
        others = table.spare(node, *answers)
        if not others:
            raise UserError(f"{table.name} needs a node column and at least one more.")
        feature = table.find("feature", FEATURE, None)
        repeats = len(table) - pc.count_distinct(table.text(node)).as_py()
        # Whole repeated rows are a slip in a dense table, and say nothing of the layout.
        if layout is None and len(others) <= 2 and repeats:
            rows = pa.table({str(c): table.text(c) for c in (node, *others)})
            repeats -= len(table) - len(rows.group_by(rows.column_names).aggregate([]))
        sparse = layout == "sparse" or (
            layout is None and len(others) <= 2 and (repeats > 0 or feature is not None)
        )
        if not sparse:
            words = [column for column in others if not table.holds_numbers(column)]
            if len(words) < len(others):  # else reading one names the first cell at fault
                others = [column for column in others if column not in words]
                titles = ", ".join(map(table.title, words[:8]))
                report(table.name, len(words), "column", f"of text left out: {titles}")
            log.info(f"{table.name}: node = {table.title(node)}, and {len(others):,} features")
            return cls(table, node, others, sparse)
        if len(others) > 2:
            raise UserError(f"{table.name} has more columns than node, feature and value.")
        others.sort(key=lambda column: column != feature)
        table.announce(node=node, **dict(zip(("feature", "value"), others, strict=False)))
        return cls(table, node, others, sparse)

    def features(self, nodes: np.ndarray, size: int) -> Features:
        """`nodes` numbers the node of each row."""
        report(self.table.name, size - len(np.unique(nodes)), "node", "without a row given zeros")
        return self._sparse(nodes, size) if self.sparse else self._dense(nodes, size)

    def _dense(self, nodes: np.ndarray, size: int) -> np.ndarray:
        width = len(self.others)
        require_memory(8 * size * width, f"A table of {size:,} nodes by {width:,} features")
        values = np.empty((width, len(nodes)), np.float32)
        for place, column in enumerate(self.others):
            values[place] = self.table.numbers(column, "feature")
        self._first_rows(nodes, values.T)
        features = np.zeros((size, width), np.float32)
        features[nodes] = values.T
        return features

    def _sparse(self, nodes: np.ndarray, size: int) -> csr_array:
        names, (columns,) = number_names([self.table.names(self.others[0], "feature")])
        values = np.ones(len(nodes))
        if len(self.others) == 2:
            values = self.table.numbers(self.others[1], "value")
        rows = self._first_rows(nodes.astype(np.int64) * len(names) + columns, values)
        entries = values[rows].astype(np.float32), (nodes[rows], columns[rows])
        features = csr_array(entries, shape=(size, len(names)))
        features.eliminate_zeros()
        return features

    def _first_rows(self, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The first row of each key, once its repeats are known to agree with it."""
        rows = np.unique(keys, return_index=True)[1]
        if len(rows) < len(keys) and (row := first_conflict(keys, values)) is not None:
            raise self.table.error(row, "an earlier row gives this node another value.")
        report(self.table.name, len(keys) - len(rows), "repeated row", "merged")
        return rows
