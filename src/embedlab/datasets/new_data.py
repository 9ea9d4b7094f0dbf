"""Reading new data for a finished run, so that its features mean what they meant in training."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from embedlab.console import log
from embedlab.contracts.graph import Graph
from embedlab.contracts.graphs import Graphs
from embedlab.datasets.further_features import numbered_columns, with_names
from embedlab.datasets.tables.features import Column
from embedlab.errors import UserError


def columns_of(stored: Mapping[str, Any], name: str) -> list[Column]:
    """From a run's names.json. Features that came as a matrix go by their positions."""
    try:
        columns = msgspec.convert(stored.get("columns", {}).get(name, []), list[Column])
    except msgspec.ValidationError as error:
        raise UserError(f"The run's names.json is damaged: {error}") from None
    return columns or numbered_columns(stored.get("widths", {}).get(name, 0))


def read_graph(given: Any, tables: Any, stored: Mapping[str, Any]) -> Graph:
    """`tables` is a `dataset=edges` with the run's settings, and `stored` its names.json."""
    columns = columns_of(stored, "x")
    own = [column for column in columns if column.kind != "names"]
    if _are_tables(given):
        inputs = _inputs(given)
        if own and "features" not in inputs and not _may_hold_features(inputs.get("edges")):
            raise UserError("This run needs the nodes' features too. Give them with --features.")
        if not own and inputs.pop("features", None) is not None:
            log.warning("The features are ignored, since the run was trained without such a table")
        layout = None if not own or not stored.get("columns") else "dense"
        layout = "sparse" if own and own[0].kind == "rows" else layout
        node = stored.get("columns", {}).get("node")
        graph = replace(tables, fitted=own, fitted_node=node, feature_layout=layout).adopt(inputs)
    else:
        from embedlab.datasets.pyg import from_pyg

        graph = from_pyg(_without_targets(given), tables.directed, "data")
        if not isinstance(graph, Graph):
            raise UserError("This run answers for the nodes of one graph, so give it one Data.")
    for column in columns[len(own) :]:
        graph = with_names(graph, column)
    return graph


def read_graphs(given: Any, tables: Any, stored: Mapping[str, Any]) -> Graphs:
    """`tables` is a `dataset=graphs` with the run's settings."""
    if _are_tables(given):
        fitted = {name: columns_of(stored, name) for name in ("x", "edge_attr")}
        if fitted["x"] and "features" not in _inputs(given):
            raise UserError("This run needs the nodes' features too. Give them with --features.")
        return replace(tables, fitted=fitted).adopt(_inputs(given))
    from torch_geometric.data import Batch, Data

    from embedlab.datasets.many_graphs import graphs_from_pyg

    if isinstance(given, Data):
        given = given.to_data_list() if isinstance(given, Batch) else [given]
    if not hasattr(given, "__len__") or not len(given):
        raise UserError("This run answers for whole graphs, so give it a list of Data.")
    return graphs_from_pyg(list(map(_without_targets, given)), tables.directed, "data")


def _are_tables(given: Any) -> bool:
    return isinstance(given, dict | str | Path) or hasattr(given, "iloc")


def _inputs(given: Any) -> dict[str, Any]:
    tables = given if isinstance(given, dict) else {"edges": given}
    if "edges" not in tables:
        raise UserError("New data needs its edges: give the whole graph's, with --edges.")
    return {
        name: Path(table).expanduser() if isinstance(table, str | Path) else table
        for name, table in tables.items()
        if name != "labels"
    }


def _may_hold_features(edges: Any) -> bool:
    return isinstance(edges, Path) and edges.suffix.lower() in (".npz", ".mat")


def _without_targets(given: Any) -> Any:
    """Those of new data may be partial, or of another form, and are not needed."""
    if not hasattr(given, "edge_index") or not hasattr(given, "y"):
        return given
    given = copy(given)
    given.y = None
    return given
