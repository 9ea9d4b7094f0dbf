"""Files with a user and all their items on each line, as LightGCN's datasets have."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedlab.console import log
from embedlab.datasets.headings import heading
from embedlab.datasets.tables.dialect import chosen_delimiter
from embedlab.datasets.tables.table import Reading, Table
from embedlab.errors import UserError

_SAMPLE = 2**16  # characters
_FEWEST_LENGTHS = 3  # a table with an optional last column has two


def are_item_lists(text: str, reading: Reading) -> bool:
    """Lines of uneven length, each with a user of its own, no empty cell and no repeated item."""
    lines, _ = _lines(text[: text.find("\n", _SAMPLE) + 1 or None], reading)
    rows = _cells(lines, reading).to_pylist()
    return (
        len(set(map(len, rows))) >= _FEWEST_LENGTHS
        and heading(rows[0][0]) not in reading.headings
        and len({row[0] for row in rows}) > 0.9 * len(rows)
        and not any("" in row or any('"' in cell for cell in row) for row in rows)
        and sum(len(set(row[1:])) == len(row) - 1 for row in rows) > 0.9 * len(rows)
    )


def table_of_lists(text: str, name: str, reading: Reading) -> Table:
    """A row for each user and item."""
    lines, numbers = _lines(text, reading)
    rows = _cells(lines, reading)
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
    stripped = (line.rstrip(" \t,;").lstrip() for line in text.split("\n")[first:])
    kept = {n: line for n, line in enumerate(stripped, first + 1) if line and line[0] != "#"}
    return list(kept.values()), np.array(list(kept))


def _cells(lines: list[str], reading: Reading) -> pa.LargeListArray:
    sample, column = "\n".join(lines[:100]), pa.array(lines, pa.string())
    delimiter = chosen_delimiter(reading) or next((d for d in "\t;," if d in sample), " ")
    if delimiter == " ":
        return pc.utf8_split_whitespace(column)
    if re.fullmatch(r"(\d+[\t:] ?\d+([ ,]+\d+)*(\n|$))+", sample):  # the user is set apart
        return pc.split_pattern_regex(column, r"[\t:, ]+")
    return pc.split_pattern(column, delimiter)
