"""A table that has been read: columns of text, each cell of which can be traced to its line."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from embedlab.console import log
from embedlab.contracts.values import Natural
from embedlab.datasets.headings import heading
from embedlab.errors import UserError

Choice = str | int | None  # of a column: its heading, its position from 1, or "none"
ENOUGH_ROWS = 10  # in fewer, a pattern in a column may be chance
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", "-", "\\N")
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?\b|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\2(\d{4}|\d\d)\b")


class TableFormat(Struct, frozen=True, forbid_unknown_fields=True):
    """What a user can settle when a file is ambiguous. None means: work it out."""

    delimiter: str | None = None
    header: bool | None = None
    skip_rows: Natural | None = None
    decimal: Literal[".", ","] | None = None


@dataclass(frozen=True)
class Reading:
    """How to read one table."""

    headings: Collection[str]  # names, as `heading` spells them, that mark a row as the header
    format: TableFormat = field(default_factory=TableFormat)
    key: str = "dataset"  # where `format` lies in the config, for messages
    encoding: str | None = None
    is_known: Callable[[str], bool] = lambda name: False  # a name that marks a row as data
    name_columns: int = 1  # how many leading columns draw on one set of names
    has_lists: bool = False  # a column of lists is read, as their text


def _grouped_number(mark: str, separator: str) -> str:
    whole = rf"(\d*|[1-9]\d{{0,2}}([{separator}' \x{{a0}}\x{{202f}}]\d{{3}})+)"
    return rf"^[+-]?{whole}([{mark}]\d*)?([eE][+-]?\d+)?$"


_SPELLINGS = {".": _grouped_number(".", ","), ",": _grouped_number(",", ".")}


@dataclass
class Table:
    name: str
    header: list[str] | None
    columns: list[pa.ChunkedArray]  # trimmed text; Parquet's numbers stay numbers
    locate: Callable[[int], str]  # a row's place in the file: "line 7"
    reading: Reading
    added_index: bool = False  # the first column is a DataFrame's index, which has no position

    def __len__(self) -> int:
        return len(self.columns[0])

    def error(self, row: int, problem: str) -> UserError:
        return UserError(f"{self.name}, {self.locate(int(row))}: {problem}")

    def title(self, column: int) -> str:
        named = self.header and self.header[column]
        if named or column >= self.added_index:
            return f"'{named}'" if named else f"column {column + 1 - self.added_index}"
        return "the index"

    def titles(self, columns: Collection[int] | None = None) -> str:
        """Of the first few of `columns`, or of all the table's."""
        listed = range(len(self.columns)) if columns is None else list(columns)
        return ", ".join(map(self.title, listed[:12])) + ", ..." * (len(listed) > 12)

    def choice(self, column: int) -> str:
        """What to type after `dataset.columns.ROLE=` to get this column."""
        named = self.header and self.header[column]
        if named and re.fullmatch(r"[\w.:-]+", named):
            return named
        return "index" if column < self.added_index else str(column + 1 - self.added_index)

    @cached_property
    def headings(self) -> list[str]:
        return [heading(name) for name in self.header or ()]

    def find(self, role: str, headings: Collection[str], chosen: Choice = None) -> int | None:
        """The column that the user chose for `role`, else the first of `headings` that is there."""
        if chosen is None:
            there = (name for name in headings if name in self.headings)
            return next(map(self.headings.index, there), None)
        if heading(str(chosen)) in self.headings:
            return self.headings.index(heading(str(chosen)))
        if str(chosen).isdecimal() and 1 <= int(chosen) <= len(self.columns) - self.added_index:
            return int(chosen) - 1 + self.added_index
        if chosen == "index" and self.index:
            return 0
        if chosen == "none":
            return None
        raise UserError(f"dataset.columns.{role}={chosen}, but {self.name} has: {self.titles()}.")

    @cached_property
    def index(self) -> list[int]:
        """The leading columns in which pandas and R save their row labels."""

        def is_index(column: int) -> bool:
            name = self.headings[column]
            if name in ("index", "level0"):
                return self.counts_rows(column)
            return bool(re.fullmatch(r"(unnamed\d+)?", name))

        return list(takewhile(is_index, range(len(self.headings))))

    def counts_rows(self, column: int) -> bool:
        """Whether the column is 0, 1, 2, ... or 1, 2, 3, ..."""
        cells = self.columns[column]
        first, last = str(cells[0]), str(cells[-1])
        if first not in ("0", "1") or last != str(int(first) + len(self) - 1):
            return False
        numbers = pa.chunked_array([np.arange(len(self)) + int(first)])
        return self.text(column).equals(numbers.cast(pa.string()))

    def spare(self, *taken: int | None) -> list[int]:
        """The other columns, but for an index."""
        # Beside one other column, an index is half of the data, unless it only counts the rows.
        index = [c for c in self.index if len(self.columns) > 2 or self.counts_rows(c)]
        excluded = {*taken, *index}
        return [column for column in range(len(self.columns)) if column not in excluded]

    def announce(self, **roles: int | None) -> None:
        used = [f"{role} = {self.title(c)}" for role, c in roles.items() if c is not None]
        unused = [c for c in range(len(self.columns)) if c not in roles.values()]
        rest = f"; not used: {self.titles(unused)}" if unused else ""
        log.info(f"{self.name}: {len(self):,} rows; {', '.join(used)}{rest}")

    def text(self, column: int) -> pa.ChunkedArray:
        cells = self.columns[column]
        if pa.types.is_floating(cells.type):  # whole numbers are floats once a column has a gap
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        return cells if cells.type == pa.string() else cells.cast(pa.string()).fill_null("")

    def sample(self, size: int) -> "Table":
        """At most `size` rows, from all over the table."""
        if len(self) <= size:
            return self
        return self.take(np.unique(np.random.default_rng(0).integers(len(self), size=size)))

    def take(self, rows: np.ndarray) -> "Table":
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, locate=lambda row: self.locate(int(rows[row])))

    def distinct(self, column: int) -> int:
        return pc.count_distinct(self.columns[column]).as_py()

    def names(self, column: int, role: str) -> pa.ChunkedArray:
        cells = self.text(column)
        if (row := pc.index(cells, "").as_py()) >= 0:
            raise self.error(row, f"the {role} ({self.title(column)}) is empty.")
        return cells

    def filled(self, column: int) -> np.ndarray:
        """Which cells are neither empty nor marked as missing."""
        cells = self.columns[column]
        if cells.type == pa.string():
            return ~pc.is_in(cells, pa.array(MISSING)).to_numpy()
        return ~pc.is_null(cells, nan_is_null=True).to_numpy()

    def mostly(self, column: int, test: Callable[[str], object]) -> bool:
        """Whether most of the first filled cells pass the test."""
        cells = self.columns[column]
        for start in range(0, len(self), 1000):
            some = cells.slice(start, 1000).cast(pa.string()).fill_null("").to_pylist()
            if filled := [cell for cell in some if cell not in MISSING]:
                return 2 * sum(bool(test(cell)) for cell in filled) >= len(filled)
        return False

    def holds_numbers(self, column: int) -> bool:
        return self._starts_with_plain_numbers(column) or self.mostly(column, looks_numeric)

    def holds_dates(self, column: int) -> bool:
        return not self._starts_with_plain_numbers(column) and self.mostly(column, _DATE.match)

    def _starts_with_plain_numbers(self, column: int) -> bool:
        """A short cut, for tables of thousands of columns."""
        try:
            values = self.columns[column][:1000].cast(pa.float64(), safe=False)
        except pa.ArrowInvalid:
            return False
        return bool(pc.any(pc.is_finite(values)).as_py())

    def numbers(self, column: int, role: str, least: float = -np.inf) -> np.ndarray:
        """Finite numbers that are at least `least`, however the file spells them."""
        cells = self.columns[column]
        if cells.type == pa.string() and self.reading.format.decimal == ",":
            cells = self._respell(column, role)
        try:
            values = cells.cast(pa.float64(), safe=False).to_numpy()
        except pa.ArrowInvalid:
            values = self._respell(column, role).cast(pa.float64()).to_numpy()
        valid = (np.abs(values) <= np.finfo(np.float32).max) & (values >= least)
        if not valid.all():
            row = int(valid.argmin())
            problem = f"below {least:g}" if values[row] < least else "not a finite number"
            raise self.error(row, f"the {role} '{self.text(column)[row]}' is {problem}.")
        return values

    def numbers_with_gaps(self, column: int, role: str, least: float = -np.inf) -> np.ndarray:
        """As `numbers`, with NaN where a cell is missing."""
        if (filled := self.filled(column)).all():
            return self.numbers(column, role, least)
        values = np.full(len(self), np.nan)
        if filled.any():
            title = self.title(column).strip("'")
            alone = Table(self.name, [title], [self.columns[column]], self.locate, self.reading)
            values[filled] = alone.take(np.flatnonzero(filled)).numbers(0, role, least)
        return values

    def _respell(self, column: int, role: str) -> pa.ChunkedArray:
        """Without thousands separators, and with a decimal point."""
        cells, chosen = self.text(column), self.reading.format.decimal
        has_digit = pc.match_substring_regex(cells, r"^[^eE]*\d")
        misfits = {
            mark: pc.index(
                pc.and_(pc.match_substring_regex(cells, pattern), has_digit), False
            ).as_py()
            for mark, pattern in _SPELLINGS.items()
            if chosen in (None, mark)
        }
        marks = [mark for mark, row in misfits.items() if row < 0]
        if not marks:
            row = max(misfits.values())
            cell = cells[row].as_py()
            problem = "is spelt unlike the numbers above" if looks_numeric(cell) else "is no number"
            raise self.error(row, f"the {role} '{cell}' ({self.title(column)}) {problem}.")
        marked = pc.index(pc.match_substring_regex(cells, "[.,]"), True).as_py()
        if len(marks) == 2 and marked >= 0:
            raise self.error(
                marked,
                f"'{cells[marked]}' may have a decimal comma or a thousands separator. "
                f"Give {self.reading.key}.decimal=, or {self.reading.key}.decimal=.",
            )
        bare = pc.replace_substring_regex(cells, rf"[^\d{marks[0]}eE+-]", "")
        return pc.replace_substring(bare, ",", ".")


def looks_numeric(cell: str) -> bool:
    number = r"[+-]?[.,]?\d[\d.,'\u00a0\u202f]*([eE][+-]?\d+)?"
    return bool(re.fullmatch(number, cell, re.ASCII))
