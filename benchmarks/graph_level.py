"""An epoch over NCI1 with a user's GIN, beside PyG's DataLoader, at the same batch size.

Each side trains on the same graphs and validates after each epoch, with its faster thread count.
"""

import argparse
import statistics
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GINConv, global_add_pool

import embedlab
from embedlab.trainer.allocator import reusing_memory
from timing import Timed, median, ours, show

EPOCHS = 4


class GIN(nn.Module):
    def __init__(self, in_channels, out_channels, hidden=64, layers=4):
        super().__init__()
        self.convs = nn.ModuleList(
            GINConv(
                nn.Sequential(
                    nn.Linear(width, hidden),
                    nn.BatchNorm1d(hidden),
                    nn.ReLU(),
                    nn.Linear(hidden, hidden),
                )
            )
            for width in [in_channels] + [hidden] * (layers - 1)
        )
        self.head = nn.Linear(hidden, out_channels)

    def forward(self, x, edge_index, batch):
        for conv in self.convs:
            x = conv(x, edge_index).relu()
        return self.head(global_add_pool(x, batch))


class Split(list):
    def get_idx_split(self):
        order = torch.randperm(len(self), generator=torch.Generator().manual_seed(0))
        return dict(zip(("test", "valid", "train"), order.tensor_split([2, 411]), strict=True))


def peer(graphs: Split, batch_size: int, threads: int) -> Timed:
    """The validation batches are collated once, as a careful user would."""
    before, split = torch.get_num_threads(), graphs.get_idx_split()
    torch.set_num_threads(threads)
    started, model = time.perf_counter(), GIN(graphs[0].num_features, 2)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=True)
    training = DataLoader([graphs[row] for row in split["train"]], batch_size, shuffle=True)
    validation = list(DataLoader([graphs[row] for row in split["valid"]], 256))
    with reusing_memory():
        for _ in range(EPOCHS):
            model.train()
            for data in training:
                optimizer.zero_grad()
                F.cross_entropy(model(data.x, data.edge_index, data.batch), data.y).backward()
                optimizer.step()
            model.eval()
            with torch.no_grad():
                outputs = [(model(d.x, d.edge_index, d.batch), d.y) for d in validation]
                statistics.fmean(F.cross_entropy(*output).item() for output in outputs)
    torch.set_num_threads(before)
    return Timed((time.perf_counter() - started) / EPOCHS)


def own(graphs: Split, batch_size: int) -> Timed:
    network = "model=pyg", "model.class_name=__main__.GIN", "model.weight_decay=0"
    length = f"trainer.epochs={EPOCHS}", f"trainer.batch_size={batch_size}", "trainer.device=cpu"
    return Timed(ours(None, *network, *length, data=graphs, evaluate=False).seconds / EPOCHS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[32, 128])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    graphs = Split(embedlab.load_data("dataset=tu", "dataset.name=NCI1"))
    own(graphs, 256)  # compiles the kernels
    for size in options.batch_sizes:
        threads = min((1, torch.get_num_threads()), key=lambda n: peer(graphs, size, n).seconds)
        theirs = median(lambda: peer(graphs, size, threads), options.repeats)  # noqa: B023
        mine = median(lambda: own(graphs, size), options.repeats)  # noqa: B023
        show(f"An epoch of NCI1, batches of {size}", "PyG's DataLoader", theirs, mine)


if __name__ == "__main__":
    main()
