"""Texts that come as tables, JSON included."""

import ast
import json
import re
from contextlib import suppress

import pyarrow as pa

from embedlab.datasets.headings import CLASS, SPLIT, TEXT, heading
from embedlab.datasets.node_tables import holds_a_split, split_parts
from embedlab.datasets.tables.features import is_category
from embedlab.datasets.tables.table import ENOUGH_ROWS, Choice, Reading, Table
from embedlab.datasets.text_rows import SEVERAL, Rows
from embedlab.errors import UserError

_to_json = json.JSONEncoder(ensure_ascii=False).encode


def rows_of_table(table: Table, *chosen: Choice) -> Rows:
    """`chosen` are the columns of the text, the label and the split."""
    roles = zip(("text", "label", "split"), (TEXT, CLASS, SPLIT), chosen, strict=True)
    text, label, split = (table.find(*role) for role in roles)
    if chosen[2] is None and table.header is None and len(table.columns) == 3:
        split = 2 if holds_a_split(table, 2) else None
    if text is None:
        text = _longest(table, table.spare(label, split))
    spare = table.spare(text, split)
    # A lone other column may as well hold ids.
    if label is chosen[1] is None and len(spare) == 1 and not _is_unique(table, spare[0]):
        label = spare[0]
    is_unlabelled = label is None and (chosen[1] == "none" or not spare)
    if text is None or (label is None and not is_unlabelled) or text == label:
        raise UserError(
            f"{table.name} needs a text and a label column, and has: {table.titles()}. Choose them "
            "with dataset.columns.text and dataset.columns.label, or give dataset.labels=FILE. "
            "If there are no labels, give dataset.columns.label=none."
        )
    table.announce(text=text, label=label, split=split)
    parts = None if split is None else split_parts(table, split).tolist()
    labels = [""] * len(table) if label is None else table.text(label).to_pylist()
    listed = {cell: _listed_labels(cell) for cell in set(labels)}
    return Rows(table.text(text).to_pylist(), [listed[cell] for cell in labels], parts)


def _listed_labels(cell: str) -> str:
    """A list of several labels, as JSON or pandas writes one. Any other cell is one label."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return SEVERAL.join(str(label).strip() for label in ast.literal_eval(cell))
    return cell


def _is_unique(table: Table, column: int) -> bool:
    return len(table) >= ENOUGH_ROWS and not is_category(table, column)


def _longest(table: Table, columns: list[int]) -> int | None:
    """The column of texts, unless another could be it too."""
    sample = table.sample(200)
    worded = [c for c in columns if not (table.holds_numbers(c) or table.holds_dates(c))]
    candidates = [c for c in worded if _is_unique(table, c)] or worded
    joined = {c: "".join(sample.text(c).to_pylist()) for c in candidates}
    if not joined:
        return None
    longest = joined.pop(column := max(joined, key=lambda c: len(joined[c])))
    has_rival = len(table) >= ENOUGH_ROWS and any(
        other.count(" ") > longest.count(" ") / 2 for other in joined.values()
    )
    return None if has_rival else column


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def table_from_json(text: str, name: str) -> Table:
    """JSON Lines, or one array of objects."""
    whole = text.lstrip().startswith("[")
    records: list[tuple[str, dict[str, object]]] = []
    for number, line in enumerate([text] if whole else text.split("\n"), 1):
        try:
            found = json.loads(line) if whole else [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise UserError(f"{name}, line {number + error.lineno - 1}: {error.msg}.") from None
        for place, record in enumerate(found, 1):
            where = f"object {place}" if whole else f"line {number}"
            if not isinstance(record, dict):
                raise UserError(f"{name}, {where} is not an object.")
            records.append((where, {heading(key): value for key, value in record.items()}))

    def cell(value: object) -> str:
        spelt = "" if value is None else value if isinstance(value, str) else _to_json(value)
        return spelt.strip().encode(errors="replace").decode()

    keys = list({key: None for _, record in records for key in record})
    columns = [pa.chunked_array([[cell(r.get(key)) for _, r in records]]) for key in keys]
    return Table(name, keys, columns, lambda row: records[row][0], Reading(()))
