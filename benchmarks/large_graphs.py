"""Mini-batches on large generated graphs. The peers need the `sparse` extra.

sampling: PyG's NeighborLoader with torch-sparse, against our sampler behind PyG's NodeLoader.
epoch: one epoch of a GCN, and every node's exact output, against a plain PyG script.
disk: the whole command on 10 million nodes with features on disk (it writes 12 GB), and a tenth.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader, NodeLoader
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import sort_edge_index

import embedlab
import graphs
from pyg_loop import CORES
from timing import Timed, ours, show, timed

warnings.filterwarnings("ignore", "Using 'NeighborSampler' without|Sparse")
ONE_EPOCH = "model=gcn", "trainer=minibatch", "trainer.epochs=1", "trainer.device=cpu"
SMALL_FANOUT = "trainer.sampling.fanout=[5,5]", "trainer.sampling.batch_size=4096"


def sampling() -> None:
    """Each side has the faster of no workers and one a core. Building a loader is not timed."""
    nodes = 2 * 10**6
    ends = torch.from_numpy(graphs.planted_edges(nodes, 2 * 10**7, classes=10))
    data = Data(edge_index=torch.cat([ends, ends.flip(0)], 1), num_nodes=nodes)
    data.edge_index = data.edge_index[:, data.edge_index[1].argsort()]

    def fastest(loader: partial) -> Timed:
        loaders = [loader(num_workers=workers) for workers in (0, CORES)]
        loaders[0]([0])  # compiles
        return Timed(
            min(timed(partial(sum, (b.num_edges for b in each))).seconds for each in loaders)
        )

    for fanout, batch_size, seeds in (
        ([5, 5], 4096, 4e5),
        ([15, 10], 1024, 1e5),
        ([15, 10, 5], 1024, 3e4),
    ):
        batches = {"input_nodes": torch.randperm(nodes)[: int(seeds)], "batch_size": batch_size}
        peer = fastest(partial(NeighborLoader, data, fanout, is_sorted=True, **batches))
        own = fastest(partial(NodeLoader, data, embedlab.NeighborSampler(data, fanout), **batches))
        show(f"Sampling {fanout} around {seeds:,.0f} nodes", "NeighborLoader", peer, own)


class PeerGCN(torch.nn.Module):
    """Its graph is normalised already. The last layer leaves out the edges that it cannot need."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first = GCNConv(features, 64, normalize=False, bias=False)
        self.last = GCNConv(64, classes, normalize=False, bias=False)

    def forward(self, x, edge_index, weights, seeds: int) -> torch.Tensor:
        x = self.first(F.dropout(x, 0.5), edge_index, weights)
        into_seeds = edge_index[1] < seeds
        edge_index, weights = edge_index[:, into_seeds], weights[into_seeds]
        x = x[: int(edge_index.max()) + 1].relu()
        return self.last(F.dropout(x, 0.5), edge_index, weights)[:seeds]


def peer_epoch(data: Data) -> float:
    """It scores the whole graph in one call on a CSR matrix, which is exact, and fits here."""
    torch.manual_seed(0)
    size, x = data.num_nodes, (data.x - data.x.mean(0)) / data.x.std(0)
    edge_index, weights = sort_edge_index(*gcn_norm(data.edge_index), size, sort_by_row=False)
    graph = Data(x=x, y=data.y, edge_index=edge_index, edge_weight=weights)
    model = PeerGCN(x.shape[1], 10)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)
    batches = {"batch_size": 4096, "shuffle": True, "is_sorted": True}
    for batch in NeighborLoader(graph, [5, 5], data.train_mask, **batches):
        optimizer.zero_grad()
        output = model(batch.x, batch.edge_index, batch.edge_weight, batch.batch_size)
        F.cross_entropy(output, batch.y[: batch.batch_size]).backward()
        optimizer.step()
    offsets = F.pad(edge_index[1].bincount(minlength=size).cumsum(0), (1, 0))
    adj_t = torch.sparse_csr_tensor(offsets, edge_index[0], weights, (size, size))
    with torch.no_grad():
        output = model.last(model.first(x, adj_t).relu_(), adj_t)
    return (output.argmax(1) == data.y)[data.test_mask].float().mean().item()


def epoch() -> None:
    sizes = "dataset.nodes=2000000", "dataset.edges=20000000", "dataset.width=32"
    data = embedlab.load_data("dataset=generated", *sizes)
    part = torch.randint(100, (data.num_nodes,), generator=torch.manual_seed(0))
    data.train_mask, data.val_mask, data.test_mask = part < 20, part == 20, part > 20
    ours(None, *ONE_EPOCH, data=graphs.planted(20_000, 100_000, 32))  # compiles
    own = ours("accuracy", *ONE_EPOCH, *SMALL_FANOUT, data=data)
    show("An epoch and scoring", "PyG with torch-sparse", timed(partial(peer_epoch, data)), own)


def write_graph(folder: Path, nodes: int, edges: int, width: int = 128) -> None:
    rng, labels = np.random.default_rng(0), np.arange(nodes) % 10
    np.save(folder / "edges.npy", graphs.planted_edges(nodes, edges, classes=10, inside=0.6))
    np.save(folder / "labels.npy", labels)
    centres = rng.standard_normal((10, width), "f") / width**0.5
    x = np.lib.format.open_memmap(folder / "x.npy", "w+", "f", (nodes, width))
    for start in range(0, nodes, 10**5):
        rows = slice(start, start + 10**5)
        x[rows] = rng.standard_normal(x[rows].shape, "f") + centres[labels[rows]]
    x.flush()


def train_from_disk(folder: Path) -> str:
    """Cells of a table. The peak counts the pages of x.npy, which the system could take back."""
    files = "dataset.path=edges.npy", "dataset.labels=labels.npy", "dataset.features=x.npy"
    split = "task.train=0.2", "task.val=0.01"
    settings = "dataset=edges", *files, "dataset.mmap=true", *ONE_EPOCH, *SMALL_FANOUT, *split
    report = "from timing import peak_gigabytes; print(peak_gigabytes())"
    code = f"import embedlab; embedlab.train(*{settings}, 'output_dir=run'); {report}"
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    started = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | {"PYTHONPATH": paths}
    )
    whole = time.perf_counter() - started
    metrics = json.loads((folder / "run/metrics.json").read_text())
    seconds = (f"{value:.1f} s" for value in (*metrics["seconds"].values(), whole))
    accuracy = metrics["test"]["accuracy"]["mean"]
    return " | ".join([*seconds, f"{float(peak):.1f} GB", f"{accuracy:.3f}"])


def disk() -> None:
    print("| Nodes | Reading | Training | Scoring | The command | Peak memory | Accuracy |")
    for nodes in (10**6, 10**7):
        with tempfile.TemporaryDirectory() as folder:
            write_graph(Path(folder), nodes, 10 * nodes)
            print(f"| {nodes:,} | {train_from_disk(Path(folder))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sampling", "epoch", "disk"])
    for name in parser.parse_args().parts:
        globals()[name]()
