"""The GCN beside PyG: 200 epochs, validation after each, test accuracy in brackets."""

import argparse
import statistics
import tempfile
from functools import partial
from itertools import product

import torch
from torch_geometric.data import Data

import graphs
import pyg_gcn
from timing import HERE, Timed, median, ours, process, script, show, timed

BEST = "PyG at its best"


def fastest_setup(data: Data, **settings: object) -> tuple[tuple[torch.Tensor, torch.Tensor], int]:
    """Try dense and CSR features, both kinds of adjacency, and each thread count."""
    mostly_zero = data.x.count_nonzero() < data.x.numel() / 2
    thread_counts = {torch.get_num_threads()} | (set() if data.x.is_cuda else {1})
    trials = []
    for sparse_x, sparse_edges, threads in product(
        {False, bool(mostly_zero)}, (False, True), thread_counts
    ):
        arguments = pyg_gcn.inputs(data, sparse_x, sparse_edges)
        trial = partial(peer, data, (arguments, threads), 1, **settings | {"epochs": 5})
        trials.append((min(trial().seconds for _ in range(2)), (arguments, threads)))
    return min(trials, key=lambda trial: trial[0])[1]


def peer(data: Data, setup: tuple, runs: int, **settings: object) -> Timed:
    arguments, threads = setup
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    results = (pyg_gcn.run(data, arguments, seed, **settings) for seed in range(runs))
    result = timed(lambda: statistics.fmean(results))
    torch.set_num_threads(before)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    own = partial(ours, "accuracy", "trainer.early_stopping=null", f"trainer.device={device}")
    own("trainer.epochs=5")

    for name in ("cora", "citeseer", "pubmed"):
        data = graphs.planetoid(name).to(device)
        setup = fastest_setup(data)
        theirs = median(partial(peer, data, setup, 1), 3)
        show(f"One run, {name}", BEST, theirs, median(partial(own, f"dataset={name}"), 3))
        if name == "cora":
            show("100 runs, cora", BEST, peer(data, setup, 100), own("runs=100"))

    wide = graphs.planted(5000, 20_000, 2000).to(device)
    theirs = median(partial(peer, wide, fastest_setup(wide), 1, epochs=50), 3)
    mine = median(partial(own, "trainer.epochs=50", "model.feature_scaling=none", data=wide), 3)
    show("2,000 dense features, 5,000 nodes, 50 epochs", BEST, theirs, mine)

    if device == "cpu":
        with tempfile.TemporaryDirectory() as folder:
            torch.save(graphs.planetoid("cora"), f"{folder}/cora.pt")
            theirs = median(partial(process, HERE / "pyg_gcn.py", f"{folder}/cora.pt"), 3)
        settings = "model=gcn", "trainer.early_stopping=null", "trainer.device=cpu"
        mine = median(partial(process, script("train"), *settings), 3)
        show("The whole process, cora", "PyG's usual example", theirs, mine)


if __name__ == "__main__":
    main()
