"""The later node models beside PyG at its best, on Cora, for equal epochs with validation."""

from functools import partial
from itertools import product

import torch
from torch import nn
from torch.nn.functional import dropout, elu
from torch_geometric import nn as layers
from torch_geometric.nn.conv.gcn_conv import gcn_norm

import graphs
import pyg_gcn
from pyg_gcn import drop
from timing import Timed, ours, show, timed

CORA = graphs.planetoid("cora")


class SGC(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = layers.SGConv(1433, 7, K=2, cached=True)

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        return self.conv(CORA.x, edges)


class APPNP(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(1433, 64), nn.Linear(64, 7)
        self.spread = layers.APPNP(10, 0.1, cached=True)

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        h = self.first(drop(x, 0.5, self.training)).relu()
        return self.spread(self.second(drop(h, 0.5, self.training)), edges)


class GAT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = layers.GATConv(1433, 8, heads=8, dropout=0.6)
        self.second = layers.GATConv(64, 7, dropout=0.6)

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        h = elu(self.first(drop(x, 0.6, self.training), CORA.edge_index))
        return self.second(drop(h, 0.6, self.training), CORA.edge_index)


class GCNII(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(1433, 64), nn.Linear(64, 7)
        self.convs = nn.ModuleList(
            layers.GCN2Conv(64, 0.1, 0.5, n + 1, cached=True) for n in range(64)
        )

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        h = initial = self.first(drop(x, 0.6, self.training)).relu()
        for conv in self.convs:
            h = conv(drop(h, 0.6, self.training), initial, edges).relu()
        return self.last(drop(h, 0.6, self.training))


class GRAND(nn.Module):
    """PyG has no GRAND. This is its work on PyG's normalised CSR adjacency, loss aside."""

    def __init__(self) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Dropout(), nn.Linear(1433, 32), nn.ReLU(), nn.Dropout(), nn.Linear(32, 7)
        )
        self.adjacency = gcn_norm(pyg_gcn.inputs(CORA, False, True)[1])[0]
        self.mean = self.spread(CORA.x)

    def spread(self, x: torch.Tensor) -> torch.Tensor:
        total = x
        for _ in range(8):
            total = torch.addmm(x, self.adjacency, total)
        return total / 18

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return self.mlp(self.mean)
        return sum(self.mlp(self.spread(CORA.x * dropout(torch.ones(2708, 1)))) for _ in range(4))


def peer(network: type, sparse_edges: bool, threads: int, epochs: int) -> Timed:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    arguments, model = pyg_gcn.inputs(CORA, True, sparse_edges), network()
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4, fused=True)
    seconds = timed(partial(pyg_gcn.fit, CORA, model, optimizer, arguments, epochs)).seconds
    torch.set_num_threads(before)
    return Timed(seconds)


if __name__ == "__main__":
    for network, epochs in ((SGC, 100), (APPNP, 200), (GAT, 200), (GCNII, 20), (GRAND, 10)):
        setups = product((False, True), {1, torch.get_num_threads()})
        best = min(setups, key=lambda setup: peer(network, *setup, 2 + epochs // 20).seconds)
        settings = (
            f"model={network.__name__.lower()}",
            "trainer.device=cpu",
            "trainer.early_stopping=null",
        )
        own = ours(None, *settings, f"trainer.epochs={epochs}")
        show(
            f"{network.__name__}, {epochs} epochs",
            "PyG at its best",
            peer(network, *best, epochs),
            own,
        )
