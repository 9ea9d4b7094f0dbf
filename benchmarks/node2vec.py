"""Skip-gram beside its peers, from a graph to vectors. Run `make peers` first.

Ours shares each window's negatives, and the peers draw them for each pair. In brackets is the
same probe's macro-F1 for both sides; for the tutorial, the link AUC on held-out edges.
"""

import argparse
import json
import statistics
import tempfile
from types import SimpleNamespace

import numpy as np
import torch
from scipy import sparse
from torch_geometric.data import Data

import embedlab
import graphs
from embedlab.config.build import constructor
from embedlab.config.compose import compose
from embedlab.contracts.graph import Graph
from embedlab.contracts.task import Split, Task
from embedlab.datasets.published import Published
from embedlab.datasets.pyg_graphs import graph_from_data
from embedlab.datasets.seealsology import Seealsology
from timing import Timed, median, peer_process, show


def split_of(graph: Graph, *overrides: str) -> Split:
    task = compose([*overrides, "task.split=random", "task.val=0"])["task"]
    return next(constructor(task, "task", Task)().divide(graph))


def probe(graph: Graph, splits: int, train: float) -> Split:
    return split_of(graph, "task=probe", f"task.splits={splits}", f"task.train={train}")


def quality(split: Split, vectors: np.ndarray) -> float:
    model = SimpleNamespace(embeddings=lambda: torch.from_numpy(vectors), scores_pairs=False)
    scores = split.evaluate(model).test
    return statistics.fmean(scores.get("macro_f1") or scores["auc"])


def embed(split: Split, *overrides: str) -> Timed:
    edges = split.train.adjacency.tocoo()
    data = Data(edge_index=torch.from_numpy(np.stack(edges.coords)), num_nodes=split.train.size)
    with tempfile.TemporaryDirectory() as folder:
        run = embedlab.train(*overrides, f"output_dir={folder}", data=data)
        return Timed(run.metrics["seconds"]["fit"], quality(split, run.embeddings))


def compare(work: str, split: Split, peers: list[str], *overrides: str, repeats: int = 3) -> None:
    own = median(lambda: embed(split, "trainer.device=cpu", *overrides), repeats)
    settings = json.dumps(compose(overrides)["model"])
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(f"{folder}/graph.npz", split.train.adjacency, compressed=False)
        for peer in peers:
            files = f"{folder}/graph.npz", settings, f"{folder}/vectors.npy"
            seconds = float(peer_process("peer_walks.py", peer, *files))
            show(work, peer, Timed(seconds, quality(split, np.load(files[2]))), own)


def million_nodes(inside: float) -> Split:
    edge_index = torch.from_numpy(graphs.planted_edges(10**6, 10**7, classes=10, inside=inside))
    data = Data(edge_index=edge_index, y=torch.arange(10**6) % 10)
    return probe(graph_from_data(data, False, "generated"), 1, 0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["blogcatalog", "tutorial", "million"])
    parts, both = parser.parse_args().parts, ["fastnode2vec", "pecanpy"]
    if "blogcatalog" in parts:
        split = probe(Published("blogcatalog").load(), 3, 0.5)
        for bias in (1, 0.25):
            settings = "model=node2vec", f"model.p={bias}", f"model.q={bias}"
            compare(f"BlogCatalog, p = q = {bias}", split, both, *settings)
    if "tutorial" in parts:
        task = "task=link", "task.train=0.95", "task.keep_connected=true"
        split = split_of(Seealsology(None, False, None).load(), *task)
        compare("The Wikipedia tutorial", split, ["tutorial"], "experiment=wikipedia_deepwalk")
    if "million" in parts:
        settings = "model=deepwalk", "model.walks_per_node=1", "model.walk_length=40"
        compare(
            "A million nodes, one walk of 40",
            million_nodes(inside=0.95),
            both,
            *settings,
            repeats=1,
        )


if __name__ == "__main__":
    main()
