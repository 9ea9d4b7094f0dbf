"""Pairs of nodes in the user's files: those to hold out from a graph, and those to score."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from embedlab.contracts.data import UNLABELLED
from embedlab.contracts.graph import Graph
from embedlab.datasets import headings
from embedlab.datasets.assemble import report
from embedlab.datasets.matrices import is_array, read_npy
from embedlab.datasets.tables.names import as_whole_numbers
from embedlab.datasets.tables.read import read_table
from embedlab.datasets.tables.table import Reading, Table
from embedlab.errors import UserError

_LABEL = ("label", "edgelabel", "isedge", "link", "y")
_HEADINGS = (*headings.SOURCE, *headings.TARGET, *_LABEL)


class NamedPairs(NamedTuple):
    """`ends` is [..., 2], of positions in `names`. `is_edge` is None unless the file says."""

    names: list[str]
    ends: np.ndarray
    is_edge: np.ndarray | None = None


def read_node_pairs(
    path: Path, is_known: Callable[[str], bool], encoding: str | None = None
) -> NamedPairs:
    if is_array(path):
        return _from_array(read_npy(path), path.name)
    try:
        table = read_table(path, Reading(_HEADINGS, encoding=encoding, is_known=is_known))
    except UserError as error:  # these files have no keys that describe them
        way_on = "Save it as a CSV file whose first line is: source,target"
        raise UserError(
            re.sub(r"Give dataset\.(header|delimiter|skip).*", way_on, str(error))
        ) from None
    label = table.find("label", _LABEL)
    found = table.find("source", headings.SOURCE), table.find("target", headings.TARGET)
    spare = table.spare(*found, label)
    if found.count(None) > len(spare):
        raise UserError(f"{table.name} needs two columns of nodes, and has: {table.titles()}.")
    if None in found and table.header and len(spare) > found.count(None):
        raise UserError(f"{table.name} has {table.titles()}. Name two of them source and target.")
    source, target = (spare.pop(0) if column is None else column for column in found)
    if table.header is None and spare:
        label = spare[0]
    table.announce(source=source, target=target, label=label)
    ends = [*table.names(source, "source").chunks, *table.names(target, "target").chunks]
    coded = pa.concat_arrays(ends).dictionary_encode()
    names = coded.dictionary.to_pylist()
    if not all(map(is_known, names)):
        names = as_whole_numbers(coded.dictionary).to_pylist()
    positions = coded.indices.to_numpy().reshape(2, -1).T
    return NamedPairs(names, positions, None if label is None else _is_edge(table, label))


def with_held_out_pairs(graph: Graph, files: Mapping[str, str]) -> Graph:
    """`files` has the values of `dataset.test_pairs`, `dataset.test_non_edges` and the like."""
    rows = {name: row for row, name in enumerate(graph.names)}
    given = {key: read_node_pairs(Path(path), rows.__contains__) for key, path in files.items()}
    for key, pairs in given.items():
        unknown, origin = [name for name in pairs.names if name not in rows], Path(files[key]).name
        if 2 * len(unknown) > len(pairs.names) or (unknown and graph.attributes is not None):
            raise UserError(
                f"{origin} names {len(unknown):,} nodes that the graph lacks, such as "
                f"'{unknown[0]}'. The graph's nodes look like '{graph.names[0]}'."
            )
        report(origin, len(set(unknown)), "unknown id", "added to the graph, without edges")
        for name in unknown:
            rows.setdefault(name, len(rows))
    ends = {
        key: np.array([rows[n] for n in pairs.names])[pairs.ends] for key, pairs in given.items()
    }

    held = dict(graph.pairs)
    for part in ("val", "test"):
        if (edges := ends.get(key := f"{part}_pairs")) is not None:
            if edges.ndim != 2:
                raise UserError(f"dataset.{key} must hold a row for each pair.")
            held.pop(f"{part}_non_edges", None)
            is_edge = given[key].is_edge
            held[part] = labelled(edges, True if is_edge is None else is_edge)
        if (non_edges := ends.get(key := f"{part}_non_edges")) is not None:
            if part not in held:
                raise UserError(f"dataset.{key} needs the edges too, as dataset.{part}_pairs.")
            held = with_non_edges(held, part, non_edges, Path(files[key]).name)
    return replace(_grown(graph, list(rows)), pairs=dict(sorted(held.items())))


def labelled(ends: np.ndarray, is_edge: np.ndarray | bool) -> np.ndarray:
    return np.column_stack([ends, np.broadcast_to(is_edge, len(ends))]).astype(np.int64)


def with_non_edges(
    held: dict[str, np.ndarray], part: str, non_edges: np.ndarray, origin: str
) -> dict[str, np.ndarray]:
    """In place of any that the part has. They are [pairs, 2], or [edges, for each, 2]."""
    edges = held[part][held[part][:, 2] > 0]
    held = {key: rows for key, rows in held.items() if key != f"{part}_non_edges"}
    if non_edges.ndim == 2:
        return held | {part: np.concatenate([edges, labelled(non_edges, False)])}
    if len(non_edges) != len(edges):
        raise UserError(
            f"{origin} has non-edges for {len(non_edges):,} edges, but {len(edges):,} are held out."
        )
    return held | {part: edges, f"{part}_non_edges": non_edges.astype(np.int64)}


def _from_array(array: np.ndarray, origin: str) -> NamedPairs:
    is_shaped = array.ndim in (2, 3) and array.shape[-1] == 2 and array.size
    if not is_shaped or array.dtype.kind not in "iuU":
        raise UserError(
            f"{origin} must hold nodes, as [pairs, 2] or [edges, non-edges for each, 2], "
            f"and not {array.dtype} of shape {list(array.shape)}."
        )
    names, positions = np.unique(array, return_inverse=True)
    return NamedPairs(list(map(str, names.tolist())), positions.reshape(array.shape))


def _is_edge(table: Table, column: int) -> np.ndarray:
    words = pc.index_in(pc.utf8_lower(table.text(column)), pa.array(["false", "true"]))
    values = table.numbers(column, "label") if words.null_count else words.to_numpy()
    if (is_other := ~np.isin(values, (0, 1))).any():
        row = int(is_other.argmax())
        raise table.error(
            row, f"the label '{table.text(column)[row]}' must be 1 for an edge, or 0."
        )
    return values == 1


def _grown(graph: Graph, names: list[str]) -> Graph:
    """With further nodes, which have no edge, feature or label."""
    size, added = len(names), len(names) - len(graph.names)
    if not added:
        return graph
    adjacency, features, labels = graph.adjacency.copy(), graph.features, graph.labels
    adjacency.resize(size, size)
    if isinstance(features, csr_array):
        features = features.copy()
        features.resize(size, features.shape[1])
    elif features is not None:
        features = np.pad(features, [(0, added), (0, 0)])
    if labels is not None:
        blank = np.full((added, *labels.shape[1:]), 0 if graph.multilabel else UNLABELLED)
        labels = np.concatenate([labels, blank.astype(labels.dtype)])
    if graph.values is not None:
        graph = replace(
            graph, values=np.pad(graph.values, [(0, added), (0, 0)], constant_values=np.nan)
        )
    return replace(graph, names=names, adjacency=adjacency, features=features, labels=labels)
