"""An encoder for links, after Wang et al. 2024, Neural Common Neighbor."""

import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import LGConv


class LinearGCN(nn.Module):
    """alpha H + (1 - alpha) S H, where H is W x at unit variance, and S = D^-1/2 A D^-1/2.

    With no activation, nodes with like features have like vectors from the start.
    From x [nodes, in_channels] to [nodes, hidden].
    """

    def __init__(
        self,
        in_channels: int,
        hidden: int = 256,
        alpha: float = 0.5,
        input_dropout: float = 0.6,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.lin, self.conv = nn.Linear(in_channels, hidden, bias=False), LGConv()
        nn.init.normal_(self.lin.weight, std=0.1)
        self.alpha, self.input_dropout, self.dropout = alpha, input_dropout, dropout

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        h = self.lin(F.dropout(x, self.input_dropout, self.training))
        h = F.dropout(F.layer_norm(h, h.shape[1:]), self.dropout, self.training)
        return self.conv(h, edge_index, edge_weight).lerp(h, self.alpha)
