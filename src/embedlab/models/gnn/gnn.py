"""Luo et al. 2024, Classic GNNs are Strong Baselines."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import MLP, GATConv, GCNConv, GINConv, SAGEConv
from torch_geometric.utils import degree

Conv = Literal["gcn", "sage", "gat", "gin", "none"]
Norm = Literal["batch", "layer", "none"]

_NORMS = {"batch": nn.BatchNorm1d, "layer": nn.LayerNorm, "none": nn.Identity}


class GNN(nn.Module):
    """Layers of x = dropout(ReLU(norm(conv(x) + W x))), and then a linear map.

    W x is the residual. With `use_degree`, the first layer is also told each node's log degree.
    From x [nodes, in_channels] to [nodes, out_channels].
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        conv: Conv = "gcn",
        hidden: int = 64,
        layers: int = 3,
        norm: Norm = "batch",
        residual: bool = True,
        dropout: float = 0.5,
        use_degree: bool = False,
    ) -> None:
        super().__init__()
        widths = [in_channels] + [hidden] * (layers - 1)
        self.convs = nn.ModuleList(_conv(conv, width, hidden) for width in widths)
        self.residuals = nn.ModuleList(nn.Linear(width, hidden) for width in widths if residual)
        self.norms = nn.ModuleList(_NORMS[norm](hidden) for _ in widths)
        self.degree = nn.Linear(1, hidden) if use_degree else None
        self.head = nn.Linear(hidden, out_channels)
        self.dropout, self.supports_edge_weight = dropout, conv == "gcn"

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        edges = (edge_index, edge_weight) if self.supports_edge_weight else (edge_index,)
        for layer, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            h = conv(x) if isinstance(conv, nn.Linear) else conv(x, *edges)
            if self.residuals:
                h = h + self.residuals[layer](x)
            h = norm(h)
            if (
                self.degree is not None and layer == 0
            ):  # after the norm, whatever the features' unit
                h = h + self.degree(degree(edge_index[1], len(x)).log1p()[:, None] - 2)
            x = F.dropout(h.relu(), self.dropout, self.training)
        return self.head(x)


def _conv(kind: Conv, width: int, hidden: int) -> nn.Module:
    match kind:
        case "gcn":
            return GCNConv(width, hidden)
        case "sage":
            return SAGEConv(width, hidden)
        case "gat":
            return GATConv(width, hidden, bias=False)
        case "gin":
            return GINConv(MLP([width, hidden, hidden]))
        case "none":
            return nn.Linear(width, hidden)
