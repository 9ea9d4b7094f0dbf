"""Node and graph datasets in the CSV layout of the Open Graph Benchmark (Hu et al. 2020)."""

import gzip
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from embedlab.console import silenced
from embedlab.contracts.data import Dataset, Partition
from embedlab.contracts.graph import Graph
from embedlab.contracts.graphs import Graphs, GraphStore
from embedlab.datasets.arrays import graph_from_arrays
from embedlab.datasets.assemble import checked_targets, numbered
from embedlab.datasets.bundle import Bundle, plain_name, read_numbers
from embedlab.datasets.download import Remote, data_folder
from embedlab.datasets.many_graphs import assembled
from embedlab.errors import UserError

_SOURCE = "https://snap.stanford.edu/ogb/data"
_ARCHIVES = {  # of those whose archive is not named as they are
    "ogbg-mollipo": "graphproppred/csv_mol_download/lipophilicity",
    "ogbg-ppa": "graphproppred/ogbg_ppi_medium",
}
_OTHER_LAYOUTS = "ogbn-mag", "ogbn-papers100M", "ogbg-code2", "ogbl-"
_PARTS = "train", "valid", "test"


@dataclass(frozen=True)
class OGB(Dataset):
    kind = None

    name: str | None
    path: Path | None
    directed: bool

    def load(self) -> Graph | Graphs:
        bundle = Bundle(self.path or self._fetch(), is_nested=True)
        origin = bundle.path.name

        def read(part: str) -> np.ndarray | None:
            if (name := f"{part}.csv.gz") not in bundle.names:
                return None
            content = bundle.read(name)
            return read_numbers(content if bundle.path.is_dir() else gzip.decompress(content), name)

        def required(part: str) -> np.ndarray:
            if (found := read(part)) is None:
                raise UserError(f"{bundle.path} has no {part}.csv.gz, as OGB's CSV layout does.")
            return found

        edges, sizes = required("edge").T, required("num-node-list").ravel()
        x, edge_attr = read("node-feat"), read("edge-feat")
        split = {part: required(part).ravel() for part in _PARTS}
        if (targets := read("graph-label")) is None:
            arrays = {"edge_index": edges, "x": x, "y": required("node-label"), **split}
            return self._one_graph(arrays, edge_attr, int(sizes[0]), origin)
        counts = required("num-edge-list").ravel()
        rows = [(counts.sum(), edges.T), (sizes.sum(), x), (counts.sum(), edge_attr)]
        if len(sizes) != len(counts) or any(a is not None and len(a) != n for n, a in rows):
            raise UserError(f"{origin}: its files disagree on the numbers of nodes or edges.")
        store = GraphStore.of_arrays(sizes, counts, edges, x, edge_attr)
        return assembled(numbered(len(sizes)), store, targets, split, self.directed, origin)

    def _one_graph(
        self, arrays: dict, edge_attr: np.ndarray | None, size: int, origin: str
    ) -> Graph:
        given = {key: array for key, array in arrays.items() if array is not None}
        with silenced():  # that edges are made undirected is part of these benchmarks
            graph = graph_from_arrays(given, self.directed, origin, size)
        if arrays["y"].shape[1] > 1:  # each is a task of its own, and all-zero rows count too
            graph = replace(graph, **checked_targets(arrays["y"], size, origin, "graph"))
            graph = replace(graph, partition=Partition(*(np.sort(arrays[p]) for p in _PARTS)))
        if edge_attr is None:
            return graph
        import torch
        from torch_geometric.data import Data

        from embedlab.datasets.pyg_graphs import further_attributes

        edges = Data(edge_index=torch.tensor(arrays["edge_index"]), num_nodes=size)
        edges.edge_attr = torch.tensor(edge_attr, dtype=torch.float32)
        return replace(
            graph, attributes=further_attributes(edges, {"edge_index"}, size, self.directed)
        )

    def _fetch(self) -> Path:
        name = plain_name(self.name, "dataset.name=ogbg-molhiv")
        if (unpacked := data_folder() / "ogb" / name.replace("-", "_")).is_dir():
            return unpacked
        if name.startswith(_OTHER_LAYOUTS):
            raise UserError(f"{name} has a layout or a task that dataset=ogb does not read.")
        if name.startswith("ogbn-"):
            archive = f"nodeproppred/{name.removeprefix('ogbn-')}"
        elif name.startswith("ogbg-mol") or name in _ARCHIVES:
            usual = f"graphproppred/csv_mol_download/{name.removeprefix('ogbg-mol')}"
            archive = _ARCHIVES.get(name, usual)
        else:
            raise UserError(f"dataset.name={name} is not one of OGB's, such as ogbn-arxiv.")
        return Remote(f"ogb/{name}.zip", f"{_SOURCE}/{archive}.zip", is_zipfile).fetch()
