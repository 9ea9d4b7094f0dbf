"""Graphs that networkx reads or ships."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from embedlab.console import log
from embedlab.datasets.edge_list import EdgeList
from embedlab.datasets.headings import WEIGHT, heading
from embedlab.datasets.node_tables import LabelTable
from embedlab.datasets.tables.dialect import chosen_delimiter
from embedlab.datasets.tables.names import text_column
from embedlab.datasets.tables.table import Choice, Reading, Table
from embedlab.datasets.text_files import format_suffix, read_bytes
from embedlab.errors import UserError

XML_SUFFIXES = (".gexf", ".graphml")
_NO_COMMENTS = "\0"  # parse_adjlist must have some mark for them
_GEXF_NAMESPACE = re.compile(
    rb"""(xmlns(?::\w+)?=["'])https?://(?:www\.)?gexf\.net/1\.\d(?:draft)?(/viz)?/?(?=["'])"""
)


@contextmanager
def _explaining_errors(name: object) -> Iterator[Any]:
    import networkx

    faults = ParseError, networkx.NetworkXError, ValueError, LookupError, TypeError, StopIteration
    try:
        yield networkx
    except faults as error:
        raise UserError(f"Cannot read {name}: {error}") from None


def read_network(path: Path) -> Any:
    """From GEXF or GraphML."""

    def known_namespace(match: re.Match[bytes]) -> bytes:
        """Writers spell it in more ways than networkx knows. Colours and positions go unread."""
        return match[1] + (b"unread" if match[2] else b"http://www.gexf.net/1.2draft")

    with _explaining_errors(path) as networkx:
        content = read_bytes(path)
        if format_suffix(path) == ".graphml":
            return networkx.read_graphml(io.BytesIO(content))
        return networkx.read_gexf(io.BytesIO(_GEXF_NAMESPACE.sub(known_namespace, content)))


def parse_network(text: str, path: Path, reading: Reading) -> Any | None:
    """From an adjacency list, GML, Pajek or networkx's edge list. None if it is none of them."""
    start = re.sub(r"(?m)^[#%](?!.*\}[ \t]*$).*", "", text[:10_000]).lstrip()
    first_edge = re.match(r".*?([ \t,;])\{('.*)?\}[ \t]*$", start, re.MULTILINE)
    suffix = format_suffix(path)
    if suffix == ".adjlist":
        if "{'" in start:
            raise UserError(f"{path.name} has attributes. Save it with networkx.write_edgelist.")
        delimiter = chosen_delimiter(reading) or next((d for d in "\t;," if d in start), " ")
        with _explaining_errors(path) as networkx:
            lines = _lines(text, reading, delimiter)
            between = None if delimiter == " " else delimiter  # None is any run of spaces
            return networkx.parse_adjlist(lines, _NO_COMMENTS, between, networkx.DiGraph)
    if first_edge and "{'" in text:
        text = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", text)  # as NumPy 2 prints its numbers
        with _explaining_errors(path) as networkx:
            lines = _lines(text, reading, first_edge[1])
            return networkx.parse_edgelist(lines, None, first_edge[1], networkx.MultiDiGraph)
    if suffix == ".gml":
        with _explaining_errors(path) as networkx:
            return networkx.parse_gml(text, label=None)
    if re.match(r"(?i)\*(vertices|network)\b", start):
        with _explaining_errors(path) as networkx:
            return networkx.parse_pajek(text)
    return None


def _lines(text: str, reading: Reading, delimiter: str) -> Iterator[str]:
    """Without comments, which networkx would also find in the middle of `C#`."""
    for line in text.split("\n")[reading.format.skip_rows :]:
        line = line.strip().rstrip(delimiter)
        if line and (not line.startswith("#") or line.endswith("}")):
            yield line


def edges_of(network: Any, origin: str, weight: Choice = None) -> EdgeList:
    names = _names(network, origin)
    weight = _weight_attribute(network, weight)
    edges = [(source, target, a.get(weight)) for source, target, a in network.edges(data=True)]
    if not network.is_directed():
        edges += [(target, source, value) for source, target, value in edges if source != target]
    weights = None
    if any(value is not None for *_, value in edges):
        default = network.graph.get("edge_default", {}).get(weight, 1)
        try:
            weights = np.array([default if value is None else value for *_, value in edges], float)
        except (ValueError, TypeError) as error:
            raise UserError(f"{origin}: an edge's {weight} is not a number: {error}") from None
    sources, targets = (text_column([names[edge[end]] for edge in edges]) for end in (0, 1))
    return EdgeList(origin, sources, targets, weights, text_column([names[n] for n in network]))


def _names(network: Any, origin: str) -> dict[Any, str]:
    """Gephi's ids are often mere numbers, and igraph's are n0, n1, ... with the name beside."""
    are_igraphs = all(re.fullmatch(r"n\d+", str(node)) for node in network)
    for attribute in ("label", "name") if are_igraphs else ("label",):
        given = {node: str(name).strip() for node, name in network.nodes(data=attribute) if name}
        if len(set(given.values()) - {""}) == len(network):
            log.info(f"{origin}: nodes are named by their {attribute}s")
            return given
    log.info(f"{origin}: nodes are named by their ids")
    return {node: str(node).strip() for node in network}


def _weight_attribute(network: Any, chosen: Choice) -> str | None:
    attributes = {name for *_, about in network.edges(data=True) for name in about}
    there = {heading(name): name for name in sorted(attributes)}
    if chosen is None:
        return next((there[name] for name in WEIGHT if name in there), None)
    if chosen != "none" and heading(str(chosen)) not in there:
        listed = ", ".join(there.values()) or "no attributes"
        raise UserError(f"dataset.columns.weight={chosen}, but edges have: {listed}.")
    return there.get(heading(str(chosen)))


def labels_of(network: Any, edges: EdgeList, attribute: str) -> LabelTable:
    """The classes that a node attribute gives."""
    values = ["" if value is None else str(value) for _, value in network.nodes(data=attribute)]
    if not any(values):
        there = sorted({name for _, attributes in network.nodes(data=True) for name in attributes})
        raise UserError(f"dataset.columns.label={attribute}, but nodes have: {', '.join(there)}.")
    columns = [edges.nodes, text_column(values)]
    table = Table(edges.origin, None, columns, lambda row: f"node {row + 1}", Reading(()))
    return LabelTable(table, 0, 1, None)
