"""Luo et al. 2024, Classic GNNs are Strong Baselines."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import MLP, GATConv, GCNConv, GINConv, SAGEConv
from torch_geometric.utils import degree, scatter

Conv = Literal["gcn", "sage", "gat", "gin", "none"]

_NORMS = {"batch": nn.BatchNorm1d, "layer": nn.LayerNorm, "none": nn.Identity}
_USUAL_LOG_DEGREE, _USUAL_LOG_SIZE = 2, 3


class GNN(nn.Module):
    """Layers of x = dropout(ReLU(norm(conv(x) + W x + U e))), and then a linear map.

    W x is the residual, and e is the mean of the features of a node's edges. With `use_degree`,
    the first layer is also told each node's log degree, and with `use_size` its graph's log size.
    A sampled subgraph lacks edges, so it comes with `full_degree`, the degrees in the whole graph.
    From x [nodes, in_channels] to [nodes, out_channels], or with `batch` to [graphs, out_channels].
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        conv: Conv = "gcn",
        hidden: int = 64,
        layers: int = 2,
        norm: Literal["batch", "layer", "none"] = "layer",
        residual: bool = True,
        dropout: float = 0.5,
        use_degree: bool = True,
        pool: Literal["mean", "sum", "max"] = "mean",
        use_size: bool = False,
        edge_dim: int | None = None,
    ) -> None:
        super().__init__()
        widths = [in_channels] + [hidden] * (layers - 1)
        self.convs = nn.ModuleList(_conv(conv, width, hidden) for width in widths)
        self.residuals = nn.ModuleList(nn.Linear(width, hidden) for width in widths if residual)
        self.edges = nn.ModuleList()
        if edge_dim and conv != "none":
            self.edges.extend(nn.Linear(edge_dim, hidden, bias=False) for _ in widths)
        self.norms = nn.ModuleList(_NORMS[norm](hidden) for _ in widths)
        self.degree = nn.Linear(1, hidden) if use_degree else None
        self.size = nn.Linear(1, hidden) if use_size else None
        self.head = nn.Linear(hidden, out_channels)
        self.dropout, self.pool, self.supports_edge_weight = dropout, pool, conv == "gcn"

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        full_degree: Tensor | None = None,
    ) -> Tensor:
        graph = (edge_index, edge_weight) if self.supports_edge_weight else (edge_index,)
        if self.edges and edge_attr is not None:
            rows = edge_attr[:, None] if edge_attr.ndim == 1 else edge_attr
            e = scatter(rows.float(), edge_index[1], dim_size=len(x), reduce="mean")
        for layer, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            h = conv(x) if isinstance(conv, nn.Linear) else conv(x, *graph)
            if self.residuals:
                h = h + self.residuals[layer](x)
            if self.edges:
                h = h + self.edges[layer](e)
            h = norm(h)
            if self.degree is not None and layer == 0:  # after the norm, so in a known unit
                degrees = degree(edge_index[1], len(x)) if full_degree is None else full_degree
                h = h + self.degree(degrees.log1p()[:, None] - _USUAL_LOG_DEGREE)
            if self.size is not None and batch is not None and layer == 0:
                h = h + self.size((batch.bincount().log() - _USUAL_LOG_SIZE)[batch, None])
            x = F.dropout(h.relu(), self.dropout, self.training)
        if batch is not None:
            x = scatter(x, batch, reduce=self.pool)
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
