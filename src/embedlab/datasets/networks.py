"""Graphs that networkx reads or ships."""

import io
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa

from embedlab.console import log
from embedlab.datasets.edge_list import EdgeList
from embedlab.datasets.node_tables import LabelTable
from embedlab.datasets.tables.table import Reading, Table
from embedlab.datasets.text_files import read_bytes
from embedlab.errors import UserError

SUFFIXES = (".gexf", ".graphml")


def read_network(path: Path) -> Any:
    import networkx

    reader = networkx.read_gexf if ".gexf" in path.name.lower() else networkx.read_graphml
    try:
        return reader(io.BytesIO(read_bytes(path)))
    except (ParseError, networkx.NetworkXError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None


def edges_of(network: Any, origin: str, weight: str = "weight") -> EdgeList:
    """Nodes go by their labels if each has its own, since Gephi's ids are often mere numbers."""
    labels = {node: str(label).strip() for node, label in network.nodes(data="label") if label}
    by_label = len(set(labels.values()) - {""}) == len(network)
    names = labels if by_label else {node: str(node).strip() for node in network}
    log.info(f"{origin}: nodes are named by their {'labels' if by_label else 'ids'}")

    edges = list(network.edges(data=weight))
    if not network.is_directed():
        edges += [(target, source, value) for source, target, value in edges if source != target]
    weights = None
    if any(value is not None for *_, value in edges):
        default = network.graph.get("edge_default", {}).get(weight, 1)
        try:
            weights = np.array([default if value is None else value for *_, value in edges], float)
        except ValueError as error:
            raise UserError(f"{origin}: an edge's {weight} is no number: {error}") from None
    sources, targets = (text_column([names[edge[end]] for edge in edges]) for end in (0, 1))
    return EdgeList(origin, sources, targets, weights, text_column([names[n] for n in network]))


def labels_of(network: Any, edges: EdgeList, attribute: str) -> LabelTable:
    """The classes that a node attribute gives."""
    values = ["" if value is None else str(value) for _, value in network.nodes(data=attribute)]
    if not any(values):
        there = sorted({name for _, attributes in network.nodes(data=True) for name in attributes})
        raise UserError(f"dataset.columns.label={attribute}, but nodes have: {', '.join(there)}.")
    columns = [edges.nodes, text_column(values)]
    table = Table(edges.origin, None, columns, lambda row: f"node {row + 1}", Reading(()))
    return LabelTable(table, 0, 1, None)


def text_column(texts: list[str]) -> pa.ChunkedArray:
    return pa.chunked_array([texts], pa.string())
