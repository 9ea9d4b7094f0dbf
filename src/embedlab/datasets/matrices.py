"""Graphs, labels and features that come as matrices: tables, Matrix Market files and `.npy`."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa

from embedlab.console import log
from embedlab.contracts.graph import Graph
from embedlab.datasets.assemble import adjacency_from_matrix, numbered
from embedlab.datasets.edge_list import EdgeList
from embedlab.datasets.headings import SOURCE, TARGET
from embedlab.datasets.tables.frames import table_from_array
from embedlab.datasets.tables.ids import KnownIds
from embedlab.datasets.tables.names import text_column
from embedlab.datasets.tables.table import Table, looks_numeric
from embedlab.datasets.text_files import read_text, require_file
from embedlab.errors import UserError
from embedlab.limits import require_memory

_SURELY_A_MATRIX = 8  # a smaller square of numbers may be a few edges and their attributes


def edges_of_matrix(table: Table) -> EdgeList | None:
    """None unless the table is an adjacency matrix, with or without names on its sides."""
    if len(table.columns) < 3 or not 0 <= len(table) + 1 - len(table.columns) <= 2:
        return None
    table = _with_numeric_header(table)
    size = len(table)
    columns = range(len(table.columns))[-size:]
    across = numbered(size) if table.header is None else table.header[-size:]
    down = table.text(0).to_pylist() if len(table.columns) > size else across
    if len(columns) != size or len(set(across)) != size or 2 * len({*down} & {*across}) <= size:
        return None
    if not all(table.holds_numbers(c) or not table.filled(c).any() for c in columns):
        return None
    if strangers := set(across) - set(down):
        if size < _SURELY_A_MATRIX:
            return None
        raise UserError(
            f"{table.name}: the matrix has a column '{min(strangers)}', and no such row."
        )
    has_names = down is not across and across != numbered(size)
    if not has_names and None not in (table.find("source", SOURCE), table.find("target", TARGET)):
        return None

    matrix = np.nan_to_num(np.stack([table.numbers_with_gaps(c, "weight") for c in columns], 1))
    is_typical = (
        not matrix.diagonal().any() or (matrix == matrix.T).all() or np.isin(matrix, (0, 1)).all()
    )
    if not (has_names or is_typical or size >= _SURELY_A_MATRIX):
        return None
    log.info(f"{table.name}: an adjacency matrix of {size:,} nodes, from rows to columns")
    sources, targets = matrix.nonzero()
    names = text_column(down)
    ends = names.take(sources), text_column(across).take(targets)
    return EdgeList(table.name, *ends, matrix[sources, targets], names)


def _with_numeric_header(table: Table) -> Table:
    """Nothing in a row of node numbers marks it as the header, but the table's shape does."""
    if table.header is not None or table.reading.format.header is False:
        return table
    first, width = [str(column[0]) for column in table.columns], len(table.columns)
    if len(table) == width:
        is_header = not looks_numeric(first[0]) and first == table.text(0).to_pylist()
    else:
        is_header = width > 3 and first in (numbered(width), numbered(width + 1)[1:])
    if not is_header:
        return table
    body = table.take(np.arange(1, len(table)))
    return Table(table.name, first, body.columns, body.locate, table.reading)


def read_matrix_market(path: Path, encoding: str | None, directed: bool) -> Graph:
    """Nodes are named as the file numbers them, from 1."""
    from scipy.io import mminfo, mmread

    content = read_text(path, encoding).encode()
    try:
        rows, _, entries, _, field, _ = mminfo(io.BytesIO(content))
        require_memory(100 * rows + 40 * entries, f"Reading {path}")
        if field == "complex":
            raise ValueError("complex numbers are no edge weights")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
    adjacency = adjacency_from_matrix(matrix, directed, path.name)
    return Graph(numbered(rows + 1)[1:], adjacency, directed)


def is_array(given: object) -> bool:
    return given.suffix.lower() == ".npy" if isinstance(given, Path) else type(given) is np.ndarray


def table_of_array(
    given: Path | np.ndarray, name: str, ids: KnownIds, order: list[str] | None
) -> Table:
    """A row a node: in `order` if the graph's file has one, and otherwise row i for node i."""
    advice = "To leave it on disk, give dataset.mmap=true." if name == "features" else ""
    array, name = (read_npy(given), given.name) if isinstance(given, Path) else (given, name)
    if array.ndim not in (1, 2) or not array.size or array.dtype.kind not in "biufU":
        raise UserError(
            f"{name} must hold numbers, one row per node, not {array.dtype} of shape {array.shape}."
        )
    require_memory(4 * array.nbytes, f"Reading {name}", advice)
    order = order or row_names(len(array), name, ids)
    if len(order) != len(array):
        raise UserError(f"{name} has {len(array):,} rows, and {ids.origin} {len(order):,} nodes.")
    native = np.uint8 if array.dtype == bool else array.dtype.newbyteorder("=")
    return table_from_array(array.astype(native, copy=False), pa.array(order), name)


def mapped_features(given: object) -> tuple[np.ndarray, str]:
    """For `dataset.mmap`: the features, which stay in their file, and its name."""
    if not isinstance(given, Path) or not is_array(given):
        raise UserError("dataset.mmap=true needs dataset.features=FILE.npy, with one row per node.")
    array = read_npy(given)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise UserError(
            f"{given.name} must hold numbers, one row per node, not {array.dtype} of shape "
            f"{array.shape}."
        )
    if not array.flags.c_contiguous:
        raise UserError(
            f"{given.name} is stored column by column, so a node's row cannot be read quickly. "
            "Save it again, as np.ascontiguousarray(x)."
        )
    return array, given.name


def read_npy(path: Path) -> np.ndarray:
    require_file(path)
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, OSError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None


def row_names(rows: int, name: str, ids: KnownIds) -> list[str]:
    """The rows' numbers: from 0 if there is a node 0, and from 1 if the last row then has one."""
    names, nodes = numbered(rows + 1), set(ids.comparable.to_pylist())
    for counted, end in ((names[:-1], names[0]), (names[1:], names[-1])):
        if end in nodes and nodes.issubset(counted):
            return counted
    stranger = min(nodes.difference(names[:-1]), default=None)
    fault = "has no node 0" if stranger is None else f"has a node '{stranger}'"
    raise UserError(
        f"The {rows:,} rows of {name} stand for the nodes 0 to {rows - 1:,}, but {ids.origin} "
        f"{fault}. Give a table with a node column instead."
    )
