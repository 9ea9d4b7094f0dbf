"""Today's benchmarks for classifying nodes, each with its published splits."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from embedlab.console import silenced
from embedlab.contracts.data import Dataset
from embedlab.contracts.graph import Graph
from embedlab.datasets.arrays import graph_from_arrays, read_npz
from embedlab.datasets.download import Check, Remote, github_url, on_github, readable_with

_PLATONOV = "yandex-research/heterophilous-graphs", "a431395582e929d88271309716bea4fe24ce6318"
_LUO = "LUOyk1999/tunedGNN", "d48712e2e92a73d1441a1040f543ebf9d889e7a4"
_SHCHUR = "shchur/gnn-benchmark", "master"

# These have no hash that we could confirm, and are checked by their numbers of nodes.
_UNHASHED_NODES = {
    "chameleon_filtered": 890,
    "actor": 7_600,
    "roman_empire": 22_662,
    "amazon_ratings": 24_492,
    "questions": 48_921,
}
_SHCHUR_FILES = {
    "photo": ("amazon", "amazon_electronics_photo", "amazon-photo", 7_650),
    "computers": ("amazon", "amazon_electronics_computers", "amazon-computer", 13_752),
    "cs": ("coauthor", "ms_academic_cs", "coauthor-cs", 18_333),
    "physics": ("coauthor", "ms_academic_phy", "coauthor-physics", 34_493),
}
_SHCHUR_KEYS = (
    *(f"{matrix}_{part}" for matrix in ("adj", "attr") for part in ("data", "indices")),
    *(f"{matrix}_{part}" for matrix in ("adj", "attr") for part in ("indptr", "shape")),
    *("labels", "class_names"),
)
_PARTS = "train", "valid", "test"


@dataclass(frozen=True)
class Heterophilous(Dataset):
    """Platonov et al. 2023, with ten splits."""

    name: Literal[
        "minesweeper",
        "tolokers",
        "squirrel_filtered",
        "chameleon_filtered",
        "actor",
        "roman_empire",
        "amazon_ratings",
        "questions",
    ]

    def load(self) -> Graph:
        file = f"{self.name}.npz"
        name, source = f"heterophilous/{file}", (*_PLATONOV, f"data/{file}")
        if nodes := _UNHASHED_NODES.get(self.name):
            remote = Remote(name, github_url(*source), _has_rows(nodes, "node_labels"))
        else:
            remote = on_github(name, *source)
        return _graph(read_npz(remote.fetch()), file)


@dataclass(frozen=True)
class Shchur(Dataset):
    """The Amazon and Coauthor graphs of Shchur et al. 2018, with the split of Luo et al. 2024.

    As in PyG, a feature says only whether a word occurs, and there are no self-loops.
    """

    name: Literal["photo", "computers", "cs", "physics"]

    def load(self) -> Graph:
        folder, stem, split_stem, nodes = _SHCHUR_FILES[self.name]
        file, split_file = f"{stem}.npz", f"{split_stem}_split.npz"
        graph = Remote(
            f"{folder}/{file}", github_url(*_SHCHUR, f"data/npz/{file}"), _has_rows(nodes, "labels")
        )
        split = Remote(
            f"{folder}/{split_file}",
            github_url(*_LUO, f"medium_graph/data/{split_file}"),
            _has_rows(nodes, *_PARTS),
        )
        arrays = read_npz(graph.fetch(), _SHCHUR_KEYS) | read_npz(split.fetch(), _PARTS)
        edges = arrays["adj"].tocoo()
        edges.data = edges.row != edges.col
        return _graph(arrays | {"adj": edges, "attr": arrays["attr"] > 0}, file)


def _graph(arrays: dict[str, Any], origin: str) -> Graph:
    with silenced():  # that edges are made undirected is part of these benchmarks
        return graph_from_arrays(arrays, directed=False, origin=origin)


def _has_rows(total: int, *keys: str) -> Check:
    def count_rows(path: Path) -> int:
        return sum(map(len, read_npz(path, keys).values()))

    return readable_with(count_rows, total)
