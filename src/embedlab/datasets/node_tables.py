"""Tables that give nodes their labels, and perhaps a split."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedlab.contracts.data import UNLABELLED, Partition
from embedlab.contracts.graph import Graph
from embedlab.contracts.graphs import Graphs
from embedlab.datasets.assemble import report
from embedlab.datasets.classes import Unlabelled, announce_classes, unlabelled_marks
from embedlab.datasets.headings import LABEL, NODE, SPLIT
from embedlab.datasets.tables.ids import KnownIds, find_ids
from embedlab.datasets.tables.names import number_names
from embedlab.datasets.tables.table import Choice, Table
from embedlab.errors import UserError
from embedlab.limits import require_memory

LabelChoice = Choice | list[str | int]
_PARTS = {"train": 0, "training": 0, "test": 2, "testing": 2, "": -1} | dict.fromkeys(
    ("val", "valid", "validation", "dev"), 1
)


def each_choice(chosen: LabelChoice) -> list[Choice]:
    """On the command line, a list of columns arrives as it was typed."""
    if isinstance(chosen, str) and chosen.startswith("[") and chosen.endswith("]"):
        return [name.strip(" '\"") for name in chosen[1:-1].split(",")]
    return [*chosen] or [None] if isinstance(chosen, list) else [chosen]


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


def holds_a_split(table: Table, column: int) -> bool:
    words = set(pc.utf8_lower(table.text(column)).unique().to_pylist())
    return words <= _PARTS.keys() and words != {""}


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
    further: tuple[int, ...] = ()  # the other columns, if there are several targets

    @classmethod
    def find_columns(
        cls,
        table: Table,
        ids: KnownIds,
        node: Choice,
        label: LabelChoice,
        split: Choice,
        id_headings: Sequence[str] = NODE,
    ) -> "LabelTable":
        split_column = table.find("split", SPLIT, split)
        label_column, *further = (table.find("label", LABEL, c) for c in each_choice(label))
        node_column = table.find(ids.role, (), node)
        if split is None and table.header is None and len(table.columns) == 3:
            split_column = 2 if holds_a_split(table, 2) else None
        if node_column is None and len(table.spare(split_column)) + len(table.index) > 1:
            taken = label_column, split_column, *further
            node_column = find_ids(table, ids, id_headings, taken, others_are_features=False)
        spare = table.spare(node_column, split_column)
        if label_column is None and len(spare) == 1:
            label_column = spare[0]
        if label_column is None or node_column is None or node_column == label_column:
            raise UserError(
                f"{table.name} needs a {ids.role} and a label column, and has: {table.titles()}. "
                f"Choose them with dataset.columns.{ids.role} and dataset.columns.label, "
                "which takes a list for several targets."
            )
        others = {f"label {n}": c for n, c in enumerate(further, 2) if c is not None}
        table.announce(**{ids.role: node_column}, label=label_column, **others, split=split_column)
        return cls(table, node_column, label_column, split_column, tuple(others.values()))

    def joined_to[Labelled: (Graph, Graphs)](
        self, data: Labelled, rows: np.ndarray, multilabel: bool, unlabelled: Unlabelled
    ) -> Labelled:
        """`data` with these targets and this split. `rows` numbers the node of each of our rows."""
        size, columns = len(data.names), (self.label, *self.further)
        if self.further:
            names = [self.table.title(column).strip("'") for column in columns]
            data = replace(data, values=self._values(rows, size, columns), value_names=names)
        else:
            labels, classes = self.labels(rows, size, multilabel, unlabelled)
            data = replace(data, labels=labels, classes=classes)
            if not multilabel and self.table.holds_numbers(self.label):
                data = replace(data, values=self._as_numbers(labels, rows))
        return replace(data, partition=self.partition(rows, np.flatnonzero(data.has_target())))

    def _values(self, rows: np.ndarray, size: int, columns: Sequence[int]) -> np.ndarray:
        given = np.stack([self.table.numbers_with_gaps(c, "target") for c in columns], 1)
        if (row := first_conflict(rows, np.nan_to_num(given, nan=np.inf))) is not None:
            raise self.table.error(
                row, f"'{self.table.text(self.node)[row]}' has other targets in an earlier row."
            )
        values = np.full((size, len(columns)), np.nan)
        values[rows] = given
        return values

    def _as_numbers(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
        """However they are spelt. None if some label is no number."""
        is_given = labels[rows] != UNLABELLED
        is_given &= self.table.filled(self.label)
        given = replace(self, table=self.table.take(np.flatnonzero(is_given)))
        with suppress(UserError):
            values = given._values(rows[is_given], len(labels), [self.label])
            if np.array_equal(np.isnan(values[:, 0]), labels == UNLABELLED):
                return values
        return None

    def labels(
        self, nodes: np.ndarray, size: int, multilabel: bool, unlabelled: Unlabelled
    ) -> tuple[np.ndarray, list[str]]:
        """`nodes` numbers the node of each row. An empty cell gives no label."""
        table = self.table
        tally = table.text(self.label).value_counts().flatten()
        counts = dict(zip(*(column.to_pylist() for column in tally), strict=True))
        marks = unlabelled_marks(counts, unlabelled, table.name)
        given = pc.invert(pc.is_in(table.text(self.label), pa.array(list(marks))))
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
        announce_classes(table.name, names)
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
