"""From a table's columns to the columns of a feature matrix, in a way that new data can repeat."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from scipy.sparse import csr_array, hstack, issparse

from embedlab.console import log
from embedlab.contracts.data import Features
from embedlab.datasets.assemble import report
from embedlab.datasets.headings import heading
from embedlab.datasets.tables.names import number_names
from embedlab.datasets.tables.table import ENOUGH_ROWS, Table
from embedlab.datasets.text_vectors import TextSettings, TextVectors
from embedlab.errors import UserError
from embedlab.limits import require_memory

_MOST_CATEGORIES = 1000
_LEAST_WORDS = 5  # in most cells of a column of text; names and addresses have fewer


class Column(Struct, frozen=True, omit_defaults=True):
    """What one column became. A run keeps these, in the order of its features."""

    name: str
    """Its heading, or without a header its position among the columns that could be features."""

    kind: Literal["number", "category", "text", "rows", "names"]
    """`rows` is a whole table of node, feature and value. `names` is the nodes' own, as text."""

    fill: float = 0
    values: tuple[str, ...] = ()
    text: TextVectors | None = None

    @property
    def features(self) -> Sequence[str]:
        """What each of its features is called. A category's flags all go by the column's name."""
        if self.kind == "rows":
            return self.values
        if self.text and not self.text.encoder:
            return [f"{self.name}: {word}" for word in self.text.words]
        return [self.name] * (self.text.width if self.text else len(self.values) or 1)


def fit_columns(table: Table, places: Sequence[int], text: TextSettings) -> dict[int, Column]:
    """By their place in the table: numbers, then categories, then text."""
    names, chosen = _names_of(table, places), text.chosen(table, places)
    found: dict[str, list[int]] = {"number": [], "category": [], "text": [], "other": []}
    for place in places:
        if place in chosen:
            kind = "text"
        elif table.holds_dates(place):
            kind = "other"
        elif table.holds_numbers(place):
            kind = "number"
        elif is_category(table, place):
            kind = "category"
        else:
            is_prose = table.mostly(place, lambda cell: len(cell.split()) >= _LEAST_WORDS)
            kind = "text" if text.is_auto and is_prose else "other"
        found[kind].append(place)
    for kind, fate in (
        ("category", "of categories made one-hot"),
        ("other", "of dates, names or other text left out"),
    ):
        report(table.name, len(found[kind]), "column", f"{fate}: {table.titles(found[kind])}")
    columns = {p: Column(names[p], "number", _fill(table, p)) for p in found["number"]}
    columns |= {
        p: Column(names[p], "category", values=_categories(table, p)) for p in found["category"]
    }
    for place in found["text"]:
        vectors = text.fit(table.text(place).to_pylist(), f"{table.name}: {table.title(place)}")
        columns[place] = Column(names[place], "text", text=vectors)
    return columns


def match_columns(
    table: Table, places: Sequence[int], fitted: Iterable[Column]
) -> dict[int, Column]:
    """Where a run's columns lie in a new table: by heading, or without a header by position."""
    fitted = list(fitted)
    if [column.name for column in fitted] == list(map(str, range(len(fitted)))) and fitted:
        headed = [table.header[p] for p in places] if table.header else []
        if not {column.name for column in fitted} <= set(headed):
            if len(places) != len(fitted):
                raise UserError(
                    f"{table.name} has {len(places):,} feature columns, and the run was trained "
                    f"on {len(fitted):,} that had no names."
                )
            return dict(zip(places, fitted, strict=True))
    exact = {name: place for place, name in _names_of(table, places).items()}
    loose = {heading(name): place for name, place in exact.items()}
    columns: dict[int, Column] = {}
    for column in fitted:
        if (place := exact.get(column.name, loose.get(heading(column.name)))) is None:
            there = f"It has: {table.titles(places)}" if table.header else "It needs a header"
            raise UserError(
                f"{table.name} lacks the run's feature column '{column.name}'. {there}."
            )
        if place in columns:
            raise UserError(f"{table.name} lacks '{column.name}' or '{columns[place].name}'.")
        columns[place] = column
    if unused := [place for place in places if place not in columns]:
        log.info(f"{table.name}: ignoring what the run did not train on: {table.titles(unused)}")
    return columns


def encode(table: Table, columns: dict[int, Column]) -> Features:
    """[rows, features], sparse if there is a bag of words."""
    blocks, gaps = list[Features](), dict[int, int]()
    for place, column in columns.items():
        if column.text:
            blocks.append(column.text(table.text(place).to_pylist()))
        elif column.kind == "category":
            blocks.append(_one_hot(table, place, column.values))
        else:
            cells = table.numbers_with_gaps(place, "feature").astype(np.float32)
            if (missing := np.isnan(cells)).any():
                gaps[place] = missing.sum()
            blocks.append(np.where(missing, np.float32(column.fill), cells)[:, None])
    report(table.name, sum(gaps.values()), "missing cell", f"filled, in {table.titles(gaps)}")
    return side_by_side([np.empty((len(table), 0), np.float32), *blocks])


def side_by_side(blocks: Sequence[Features]) -> Features:
    if any(map(issparse, blocks)):
        return hstack(list(map(csr_array, blocks)), format="csr", dtype=np.float32)
    rows, width = len(blocks[0]), sum(block.shape[1] for block in blocks)
    require_memory(12 * rows * width, f"A table of {rows:,} rows by {width:,} features")
    return np.hstack(blocks, dtype=np.float32)


def is_category(table: Table, column: int) -> bool:
    """Whether values recur. Those of a column of names or remarks hardly do."""
    cells = table.text(column).filter(table.filled(column))
    distinct = pc.count_distinct(cells).as_py()
    return 0 < distinct < len(cells) and distinct <= max(len(cells) / 2, ENOUGH_ROWS)


def _names_of(table: Table, places: Sequence[int]) -> dict[int, str]:
    """A heading that repeats is told apart as pandas does it."""
    names: dict[int, str] = {}
    uses: dict[str, int] = {}
    for position, place in enumerate(places):
        name = (table.header and table.header[place]) or str(position)
        names[place] = f"{name}.{uses[name]}" if name in uses else name
        uses[name] = uses.get(name, 0) + 1
    return names


def _fill(table: Table, place: int) -> float:
    """The mean, unless that would make a column's ones and blanks alike."""
    cells = table.numbers_with_gaps(place, "feature")
    given = cells[~np.isnan(cells)]
    return 0 if (given == 1).all() else float(given.mean())


def _categories(table: Table, place: int) -> tuple[str, ...]:
    """In sorted order. An empty cell is in none."""
    cells = table.text(place)
    names, (codes,) = number_names([cells.filter(pc.not_equal(cells, ""))])
    kept = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_CATEGORIES])
    if len(kept) < len(names):
        log.warning(
            f"{table.name}: of the {len(names):,} categories in {table.title(place)}, "
            f"the {len(kept):,} commonest are kept"
        )
    return tuple(names.take(kept).to_pylist())


def _one_hot(table: Table, place: int, values: Sequence[str]) -> np.ndarray:
    cells, title = table.text(place), table.title(place)
    codes = pc.index_in(cells, pa.array(values, pa.string())).fill_null(-1).to_numpy()
    empty = pc.sum(pc.equal(cells, "")).as_py()
    report(table.name, empty, "empty cell", f"in {title}")
    report(table.name, (codes < 0).sum() - empty, "cell", f"in {title} of no known category")
    require_memory(8 * len(table) * len(values), f"The categories in {title}")
    return codes[:, None] == np.arange(len(values))
