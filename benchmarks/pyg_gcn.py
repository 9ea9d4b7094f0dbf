"""The peer: the paper's GCN in plain PyG. As a script, it is PyG's usual dense Cora example."""

import sys
import warnings

import torch
from torch.nn.functional import cross_entropy, dropout
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_torch_csr_tensor

warnings.filterwarnings("ignore", message="Sparse")


class Network(torch.nn.Module):
    def __init__(self, sizes: list[int], cached: bool, p: float) -> None:
        super().__init__()
        self.p = p
        self.convs = torch.nn.ModuleList(
            GCNConv(sizes[i], sizes[i + 1], cached=cached, bias=False)
            for i in range(len(sizes) - 1)
        )

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        for layer, conv in enumerate(self.convs):
            x = conv(drop(x.relu() if layer else x, self.p, self.training), edges)
        return x


def drop(x: torch.Tensor, p: float, training: bool) -> torch.Tensor:
    if not training or x.layout == torch.strided:
        return dropout(x, p, training)
    return torch.sparse_csr_tensor(
        x.crow_indices(), x.col_indices(), dropout(x.values(), p), x.shape
    )


def inputs(data: Data, sparse_x: bool, sparse_edges: bool) -> tuple[torch.Tensor, torch.Tensor]:
    x = data.x.to_sparse_csr() if sparse_x else data.x
    size = data.num_nodes
    return x, to_torch_csr_tensor(data.edge_index, size=size) if sparse_edges else data.edge_index


def fit(
    data: Data,
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    arguments: tuple[torch.Tensor, ...],
    epochs: int,
) -> float:
    """Train with validation after every epoch, and return the test accuracy."""
    train, val, test = (
        mask.nonzero().flatten() for mask in (data.train_mask, data.val_mask, data.test_mask)
    )
    for _ in range(epochs):
        model.train()
        optimizer.zero_grad()
        cross_entropy(model(*arguments)[train], data.y[train]).backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            logits = model(*arguments)
            cross_entropy(logits[val], data.y[val]).item()
    return (logits[test].argmax(1) == data.y[test]).float().mean().item()


def run(
    data: Data,
    arguments: tuple[torch.Tensor, torch.Tensor],
    seed: int,
    tuned: bool = True,
    hidden: tuple[int, ...] = (16,),
    epochs: int = 200,
    p: float = 0.5,
    lr: float = 0.01,
) -> float:
    torch.manual_seed(seed)
    sizes = [data.num_features, *hidden, int(data.y.max()) + 1]
    model = Network(sizes, tuned, p).to(data.y.device)
    groups = [
        {"params": model.convs[0].parameters(), "weight_decay": 5e-4},
        {"params": model.convs[1:].parameters()},
    ]
    return fit(data, model, torch.optim.Adam(groups, lr=lr, fused=tuned), arguments, epochs)


if __name__ == "__main__":
    cora = torch.load(sys.argv[1], weights_only=False)  # written a moment ago by gcn.py
    print(run(cora, (cora.x, cora.edge_index), seed=0, tuned=False))
