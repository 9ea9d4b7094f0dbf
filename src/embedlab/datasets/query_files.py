"""The files that `predict` reads. Plain lines stream, and need none of the table readers."""

import csv
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from embedlab.datasets import headings
from embedlab.datasets.headings import heading
from embedlab.datasets.text_files import BINARY_TABLES, format_suffix, read_text, stream_lines
from embedlab.errors import UserError

# For each kind of run: the role of its inputs, their usual headings, and those seen beside them.
_ROLES = {
    "graph": ("node", headings.NODE, (*headings.LABEL, *headings.SPLIT)),
    "graphs": ("graph", (*headings.GRAPH, "id", "name"), (*headings.LABEL, *headings.SPLIT)),
    "ratings": ("user", headings.USER, (*headings.ITEM, *headings.RATING)),
    "texts": ("text", headings.TEXT, (*headings.CLASS, *headings.SPLIT, "id")),
}
_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITERS = ",\t;|"
_HEAD = 20  # lines in which to look for a header


class _Layout(NamedTuple):
    delimiter: str
    header: bool
    skip_rows: int


def read_inputs(
    path: Path, encoding: str | None, kind: str, column: str | None, trained_on: Mapping[str, Any]
) -> Iterable[str]:
    """A table's column of nodes, users or texts, or else each line.

    `trained_on` is the run's `dataset.columns`, whose headings may be this table's too.
    """
    if column == "none":
        return stream_lines(path, encoding)
    role, usual, beside = _ROLES[kind]
    own = [heading(str(name)) for name in (column, trained_on.get(role)) if name]
    wanted = [*(name for name in own if not name.isdecimal()), *usual]
    known = {*wanted, *beside}
    suffix = format_suffix(path)
    if suffix in (*BINARY_TABLES, *_JSON):
        return _read_column(path, encoding, None, known, wanted, column)

    lines = stream_lines(path, encoding)
    says_table = suffix in (".csv", ".tsv") or column is not None
    head = list(islice(lines, _HEAD if says_table else 1))  # a pipe's next line may be long coming
    lines = chain(head, lines)
    layout = _find_header(head, set(wanted), known, says_table)
    if layout is None and column is not None:
        delimiter = _even_delimiter(head) or ","
        first = map(heading, next(filter(None, head), "").split(delimiter))
        layout = _Layout(delimiter, not column.isdecimal() or not known.isdisjoint(first), 0)
    if layout is not None:
        return _read_column(path, encoding, (lines, layout), known, wanted, column)
    if says_table and _even_delimiter(head):
        raise UserError(
            f"{path.name} has several columns, and none is called {role}. Choose one with "
            "--column NAME or --column NUMBER, or give --column none to read whole lines."
        )
    return lines


def _find_header(
    head: list[str], wanted: set[str], known: set[str], says_table: bool
) -> _Layout | None:
    for number, line in enumerate(head):
        delimiter = max(_DELIMITERS, key=line.count)
        cells = {heading(cell) for cell in line.split(delimiter)}
        is_first = says_table and not any(head[:number])
        # In a file of plain lines, "well, a review, a rating" is a text.
        is_header = len(known & cells) >= 2 and (says_table or " " not in line)
        if wanted & cells and (is_first or is_header):
            return _Layout(delimiter, True, number)
    return None


def _even_delimiter(lines: list[str]) -> str:
    """One that splits every line into the same number of cells, or else ''."""
    for delimiter in reversed(_DELIMITERS):
        rows = [cells for cells in csv.reader(lines, delimiter=delimiter) if cells]
        widths = {len(cells) for cells in (rows[:-1] if len(lines) == _HEAD else rows)}
        if len(widths) == 1 and widths != {1}:
            return delimiter
    return ""


def _read_column(
    path: Path,
    encoding: str | None,
    begun: tuple[Iterable[str], _Layout] | None,
    known: Collection[str],
    wanted: Collection[str],
    column: str | None,
) -> list[str]:
    """`begun` holds the lines of a file that is already open: a pipe cannot be read twice."""
    from embedlab.datasets.tables.read import parse_table, read_table
    from embedlab.datasets.tables.table import Reading, TableFormat
    from embedlab.datasets.text_tables import table_from_json

    if begun is not None:
        lines, layout = begun
        table = parse_table("\n".join(lines), path.name, Reading(known, TableFormat(*layout)))
    elif format_suffix(path) in _JSON:
        table = table_from_json(read_text(path, encoding), path.name)
    else:
        table = read_table(path, Reading(known))
    try:
        place = table.find("", wanted, column)
    except UserError:
        place = None
    if place is None and (column or len(table.columns) != 1):
        raise UserError(f"{path.name} has: {table.titles()}. Choose one with --column.")
    return table.text(place or 0).to_pylist()


def read_pairs(path: Path, encoding: str | None) -> list[tuple[str, str]]:
    """The users and items of a table, in its order."""
    from embedlab.datasets.rating_columns import HEADINGS, find_pair_columns
    from embedlab.datasets.tables.read import read_table
    from embedlab.datasets.tables.table import Reading

    table = read_table(path, Reading((*HEADINGS, *headings.TITLE), encoding=encoding))
    user, item = find_pair_columns(table)
    columns = table.names(user, "user"), table.names(item, "item")
    return list(zip(*(column.to_pylist() for column in columns), strict=True))
