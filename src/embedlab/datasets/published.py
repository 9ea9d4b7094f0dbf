"""The graphs of the DeepWalk and node2vec papers."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from embedlab.contracts.data import Dataset
from embedlab.contracts.graph import Graph
from embedlab.datasets.arrays import graph_from_arrays, read_mat
from embedlab.datasets.download import Check, Remote, on_github, published_digest, readable_with
from embedlab.datasets.text_files import read_bytes
from embedlab.errors import UserError

_SNAP = "https://snap.stanford.edu"
_DEEPWALK = "phanein/deepwalk", "6e6dff245e4692e9bea47e9017c1034e51afbf29"
_FACEBOOK = "facebook/facebook_combined.txt"


def _read_mat(path: Path) -> Graph:
    return graph_from_arrays(read_mat(path), False, path.name)


def _read_edges(path: Path) -> Graph:
    from embedlab.datasets.edge_list import EdgeList
    from embedlab.datasets.tables.read import read_table
    from embedlab.datasets.tables.table import Reading

    return EdgeList.from_table(read_table(path, Reading((), name_columns=2))).to_graph(False)


def _counts(nodes: int, edges: int, classes: int) -> Check:
    def count(path: Path) -> tuple[int, int, int]:
        graph = _read_mat(path)
        return len(graph.names), graph.edges, len(graph.classes)

    return readable_with(count, (nodes, edges, classes))


def _is_facebook(path: Path) -> bool:
    """The hash is that of the text. The file may hold it packed, as it is downloaded."""
    try:
        return hashlib.sha256(read_bytes(path)).hexdigest() == published_digest(_FACEBOOK)
    except UserError:
        return False


_FILES = {
    "blogcatalog": on_github(
        "blogcatalog/blogcatalog.mat", *_DEEPWALK, "example_graphs/blogcatalog.mat"
    ),
    "ppi": Remote(
        "ppi/Homo_sapiens.mat", f"{_SNAP}/node2vec/Homo_sapiens.mat", _counts(3890, 38739, 50)
    ),
    "wikipedia_pos": Remote(
        "wikipedia_pos/POS.mat", f"{_SNAP}/node2vec/POS.mat", _counts(4777, 92517, 40)
    ),
    "facebook": Remote(_FACEBOOK, f"{_SNAP}/data/facebook_combined.txt.gz", _is_facebook),
}


@dataclass(frozen=True)
class Published(Dataset):
    name: Literal["blogcatalog", "ppi", "wikipedia_pos", "facebook"]

    def load(self) -> Graph:
        path = _FILES[self.name].fetch()
        return _read_mat(path) if path.suffix == ".mat" else _read_edges(path)
