"""The encoder of Wang et al. 2024, Neural Common Neighbor."""

import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GCNConv, LGConv


class LinearGCN(nn.Module):
    def __init__(
        self,
        in_channels: int,
        hidden: int = 128,
        steps: int = 1,
        input_dropout: float = 0.5,
        dropout: float = 0.3,
        own: float = 0.5,
        norm: bool = False, std: float = 0.1,
    ) -> None:
        super().__init__()
        self.lin, self.conv = nn.Linear(in_channels, hidden, bias=False), LGConv()
        nn.init.normal_(self.lin.weight, std=std)
        self.steps, self.input_dropout, self.dropout, self.own = steps, input_dropout, dropout, own
        self.norm = norm

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        h = self.lin(F.dropout(x, self.input_dropout, self.training))
        if self.norm:
            h = F.layer_norm(h, h.shape[1:])
        z = h = F.dropout(h, self.dropout, self.training)
        for _ in range(self.steps):
            z = self.own * h + (1 - self.own) * self.conv(z, edge_index, edge_weight)
        return z
