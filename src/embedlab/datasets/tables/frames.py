"""From typed columns to a Table: DataFrames, Parquet and NumPy arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedlab.datasets.assemble import report
from embedlab.datasets.tables.table import Reading, Table
from embedlab.errors import UserError

_INDEX = "__index_level_0__"  # what Parquet calls a DataFrame's unnamed index


def table_from_arrow(arrow: pa.Table, name: str, reading: Reading) -> Table:
    header: list[str] = []
    columns: list[pa.ChunkedArray] = []
    for title, column in zip(arrow.column_names, arrow.columns, strict=True):
        if reading.has_lists and pa.types.is_nested(column.type):
            column = _as_text(column.to_pylist())
        if pa.types.is_nested(column.type):
            report(name, 1, "column", f"of lists or records ('{title}') left unread")
            continue
        if pa.types.is_float16(column.type):
            column = column.cast(pa.float32())
        elif not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            column = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
        place = 0 if title == _INDEX else len(columns)
        header.insert(place, "" if title == _INDEX else title.strip())
        columns.insert(place, column)
    if not len(arrow) or not columns:
        raise UserError(f"{name} has no rows.")
    return Table(name, header, columns, _row, reading, _INDEX in arrow.column_names)


def table_from_frame(frame: Any, name: str, reading: Reading, index_may_be_ids: bool) -> Table:
    """The table that `frame.to_csv()` would give, without the detour through text."""
    import pandas as pd

    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"{name} must be a pandas DataFrame, not a {type(frame).__name__}.")
    if frame.columns.nlevels > 1:
        raise UserError(f"{name} has several levels of column names. Flatten them into one.")
    titles = list(map(str, frame.columns))
    index = frame.index
    is_square = len(index) == len(titles) and not isinstance(index, pd.RangeIndex)
    only_row_numbers = index.names == [None] and index.dtype.kind in "iu" and not is_square
    keeps_index = index_may_be_ids or not only_row_numbers
    filled = frame if keeps_index else frame.dropna(how="all")
    columns = [column for _, column in filled.items()]
    if keeps_index:
        for level in reversed(range(index.nlevels)):
            title = index.names[level]
            if title is None or str(title) not in titles:  # `set_index(drop=False)` has it twice
                titles.insert(0, _INDEX if title is None else str(title))
                columns.insert(0, index.get_level_values(level).to_series())

    arrays = [_to_arrow(column, reading.has_lists) for column in columns]
    table = table_from_arrow(pa.table(arrays, titles), name, reading)
    if not keeps_index and frame.columns.equals(pd.RangeIndex(len(titles))):
        table.header = None
    return table


def _to_arrow(column: Any, has_lists: bool) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(np.asarray(column) if hasattr(column, "sparse") else column)
    first = next(iter(column.dropna()[:1]), None) if column.dtype == object else None
    if isinstance(first, list | tuple | set | dict | np.ndarray):
        return _as_text(column) if has_lists else pa.nulls(len(column), pa.list_(pa.null()))
    return pa.array(column.astype("string"))


def _as_text(lists: Iterable[Any]) -> pa.ChunkedArray:
    """As Python writes a list of strings. Any other cell is empty."""
    cells = (cell if isinstance(cell, list | tuple | set | np.ndarray) else None for cell in lists)
    return pa.chunked_array([["" if c is None else repr(list(map(str, c))) for c in cells]])


def table_from_array(array: np.ndarray, ids: pa.Array, name: str) -> Table:
    """The ids, and then each of the array's columns."""
    columns = [ids, *np.ascontiguousarray(array.reshape(len(array), -1).T)]
    titles = ["row", *map(str, range(len(columns) - 1))]
    return table_from_arrow(pa.table(columns, titles), name, Reading(()))


def _row(row: int) -> str:
    return f"row {row + 1}"
