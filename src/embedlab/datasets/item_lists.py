"""Files with a user and all their items on each line, as LightGCN's datasets have."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedlab.console import log
from embedlab.datasets.headings import heading
from embedlab.datasets.tables.dialect import chosen_delimiter
from embedlab.datasets.tables.table import Reading, Table, looks_numeric
from embedlab.errors import UserError

_SAMPLE = 2**16  # characters
_FEWEST_LENGTHS = 3  # a table with an optional last column has two
_WIDEST_TABLE = 4  # user, item, rating and time, of which the last can be empty
_NOT_A_NUMBER = r"[\s:,]+"


def are_item_lists(text: str, reading: Reading) -> bool:
    """Lines of uneven length, each with a user of its own, no empty cell and no repeated item."""
    lines = _first_lines(text, reading)
    separator = separator_of(text, reading)
    rows = _cells(lines, separator or " ").to_pylist()
    lengths = set(map(len, rows))
    return (
        separator is not None
        and len(lengths) >= _FEWEST_LENGTHS
        and (separator in (" ", _NOT_A_NUMBER) or max(lengths) > _WIDEST_TABLE)
        and len({row[0] for row in rows}) > 0.9 * len(rows)
        and not _has_headings(rows)
        and not any("" in row for row in rows)
        and sum(len(set(row[1:])) == len(row) - 1 for row in rows) > 0.9 * len(rows)
    )


def _has_headings(rows: list[list[str]]) -> bool:
    """As a wide table does: words above, and only numbers below."""
    below = (cell for row in rows[1:] for cell in row[1:])
    return not any(map(looks_numeric, rows[0][1:])) and all(map(looks_numeric, below))


def separator_of(text: str, reading: Reading) -> str | None:
    """What stands between the names on a line. None if the text is clearly a table."""
    lines = _first_lines(text, reading)
    sample = "\n".join(lines)
    if re.fullmatch(r"[\d\s:,]*", sample) and re.search(r"(?m)^\d+(\t|:)\s*\d+[ ,]", sample):
        return _NOT_A_NUMBER  # the user is set apart, as in "7: 1 2 3"
    separator = chosen_delimiter(reading) or next((d for d in "\t;," if d in sample), " ")
    has_header = bool(lines) and heading(lines[0].split(separator)[0]) in reading.headings
    return None if has_header or re.search(r'["|]|::', sample) else separator


def table_of_lists(text: str, name: str, reading: Reading) -> Table:
    """A row for each user and item."""
    lines, numbers = _lines(text, reading)
    rows = _cells(lines, separator_of(text, reading) or chosen_delimiter(reading) or " ")
    cells, owners = pc.utf8_trim_whitespace(rows.flatten()), rows.value_parent_indices().to_numpy()
    starts = rows.offsets.to_numpy()[owners]
    is_item = starts < np.arange(len(cells))
    if not is_item.any():
        raise UserError(f"{name} has no line with a user and an item.")
    log.info(f"{name}: a user and their items on each line. If not, give dataset.lists=false")
    columns = [pa.chunked_array([c]) for c in (cells.take(starts[is_item]), cells.filter(is_item))]
    line_of_row = numbers[owners[is_item]]
    return Table(name, ["user", "item"], columns, lambda row: f"line {line_of_row[row]}", reading)


def _lines(text: str, reading: Reading) -> tuple[list[str], np.ndarray]:
    """Those that hold data, and their numbers. Spreadsheets pad short ones with delimiters."""
    first = (reading.format.skip_rows or 0) + bool(reading.format.header)
    stripped = (line.rstrip(" \t,;:").lstrip() for line in text.split("\n")[first:])
    kept = {n: line for n, line in enumerate(stripped, first + 1) if line and line[0] != "#"}
    return list(kept.values()), np.array(list(kept))


def _first_lines(text: str, reading: Reading) -> list[str]:
    return _lines(text[: text.find("\n", _SAMPLE) + 1 or None], reading)[0]


def _cells(lines: list[str], separator: str) -> pa.ListArray:
    column = pa.array(lines, pa.string())
    if separator == " ":
        return pc.utf8_split_whitespace(column)
    split = pc.split_pattern_regex if separator == _NOT_A_NUMBER else pc.split_pattern
    return split(column, separator)
