"""Whole sweeps and tables, start-up included, beside a plain loop over PyG at its best.

Every run lasts 200 epochs. The loop takes many minutes, so `--seeds` of each setting are timed,
and scaled to the full number.
"""

import argparse
from itertools import product

import graphs
from gcn import fastest_setup, peer
from timing import Timed, process, script, show

GRID = {"hidden": (8, 16, 32, 64), "dropout": (0.2, 0.5, 0.8), "lr": (0.005, 0.01)}
FULL = "trainer.early_stopping=null", "trainer.device=cpu"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    seeds = parser.parse_args().seeds

    cora = graphs.planetoid("cora")
    setup = fastest_setup(cora)
    loop = sum(
        peer(cora, setup, seeds, hidden=(h,), p=p, lr=lr).seconds
        for h, p, lr in product(*GRID.values())
    )
    lists = (f"model.{key}={','.join(map(str, values))}" for key, values in GRID.items())
    own = process(script("train"), "-m", *lists, "runs=10", *FULL)
    show("A grid of 24 settings by 10 seeds", "a loop over PyG", Timed(loop * 10 / seeds), own)

    datasets = map(graphs.planetoid, ("cora", "citeseer", "pubmed"))
    loop = sum(peer(data, fastest_setup(data), seeds).seconds for data in datasets)
    own = process(script("reproduce"), "table=gcn_table2", "rows=GCN", *FULL)
    show("The GCN row of Table 2, 300 runs", "a loop over PyG", Timed(loop * 100 / seeds), own)
