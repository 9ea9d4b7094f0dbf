"""A table that has been read: columns of text, each cell of which can be traced to its line."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from embedlab.console import log
from embedlab.contracts.values import Natural
from embedlab.errors import UserError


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


def heading(text: str) -> str:
    """'Node ID', 'node_id' and 'nodeId' are all 'nodeid'."""
    return re.sub(r"[\W_]+", "", text.casefold())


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

    def __len__(self) -> int:
        return len(self.columns[0])

    def error(self, row: int, problem: str) -> UserError:
        return UserError(f"{self.name}, {self.locate(int(row))}: {problem}")

    def title(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"'{named}'" if named else f"column {column + 1}"

    def find(self, role: str, headings: Collection[str], chosen: str | int | None) -> int | None:
        """The column that the user chose for `role`, else the first of `headings` that is there."""
        header = [heading(name) for name in self.header or ()]
        if chosen is None:
            return next((header.index(name) for name in headings if name in header), None)
        if heading(str(chosen)) in header:
            return header.index(heading(str(chosen)))
        if str(chosen).isdecimal() and 1 <= int(chosen) <= len(self.columns):
            return int(chosen) - 1
        if chosen == "none":
            return None
        there = ", ".join(map(self.title, range(min(len(self.columns), 20))))
        raise UserError(f"dataset.columns.{role}={chosen}, but {self.name} has: {there}.")

    def spare(self, *taken: int | None) -> list[int]:
        """The other columns, but for the unnamed row numbers that pandas and R put first."""
        index = 0 if self.header and not self.header[0] and len(self.columns) > 2 else None
        return [column for column in range(len(self.columns)) if column not in (*taken, index)]

    def announce(self, **roles: int | None) -> None:
        used = [f"{role} = {self.title(c)}" for role, c in roles.items() if c is not None]
        unused = [self.title(c) for c in range(len(self.columns)) if c not in roles.values()]
        rest = f"; not used: {', '.join(unused[:8])}{', ...' * (len(unused) > 8)}" if unused else ""
        log.info(f"{self.name}: {len(self):,} rows; {', '.join(used)}{rest}")

    def text(self, column: int) -> pa.ChunkedArray:
        cells = self.columns[column]
        return cells if cells.type == pa.string() else cells.cast(pa.string()).fill_null("")

    def take(self, rows: np.ndarray) -> "Table":
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, locate=lambda row: self.locate(int(rows[row])))

    def holds(self, name: str) -> bool:
        return any(pc.index(self.text(c), name).as_py() >= 0 for c in range(len(self.columns)))

    def names(self, column: int, role: str) -> pa.ChunkedArray:
        cells = self.text(column)
        if (row := pc.index(cells, "").as_py()) >= 0:
            raise self.error(row, f"the {role} ({self.title(column)}) is empty.")
        return cells

    def holds_numbers(self, column: int) -> bool:
        """Whether most of the first filled cells are numbers."""
        cells = [cell for cell in self.text(column)[:1000].to_pylist() if cell]
        return 2 * sum(map(looks_numeric, cells)) >= max(len(cells), 1)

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
    return bool(re.fullmatch(r"[+-]?[.,]?\d[\d.,'\u00a0\u202f]*([eE][+-]?\d+)?", cell, re.ASCII))
