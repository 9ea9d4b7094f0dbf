"""Veličković et al. 2018, Graph Attention Networks."""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.values import Count, Fraction, NonNegative, Positive
from embedlab.kernels.dropout import Dropout
from embedlab.kernels.reach import Propagator
from embedlab.models.features import Scaling
from embedlab.models.layers import Input, glorot
from embedlab.models.node_model import PropagationModel


class Attention(nn.Module):
    """Σ_j softmax_j LeakyReLU(a·W x_i + b·W x_j) W x_j over i and its neighbours j, for each head.

    From [nodes, inputs] to [nodes, heads, outputs].
    """

    def __init__(self, inputs: int, outputs: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.weight = glorot(inputs, heads * outputs)
        self.own, self.other = glorot(heads, outputs), glorot(heads, outputs)
        self.bias = nn.Parameter(torch.zeros(heads, outputs))
        self.dropout = Dropout(dropout)

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        h = (self.dropout(x) @ self.weight).unflatten(1, self.bias.shape)
        rows, targets, sources = adjacency.edges(len(h))
        own, other = (h[:rows] * self.own).sum(2), (h * self.other).sum(2)
        scores = leaky_relu(own.index_select(0, targets) + other.index_select(0, sources), 0.2)
        spread = targets[:, None].expand_as(scores)
        peaks = own.detach().scatter_reduce(0, spread, scores.detach(), "amax", include_self=False)
        weights = (scores - peaks.index_select(0, targets)).exp()
        totals = torch.zeros_like(own).index_add(0, targets, weights)
        messages = self.dropout(weights)[..., None] * self.dropout(h).index_select(0, sources)
        return (
            torch.zeros_like(h[:rows]).index_add(0, targets, messages) / totals[..., None]
            + self.bias
        )


class GAT(PropagationModel):
    """The first layer's heads are concatenated, and the second's averaged. Weights are not used."""

    tasks = ("classify",)
    stackable = True

    def __init__(
        self,
        data: TrainingGraph,
        *,
        hidden: Count,
        heads: Count,
        output_heads: Count,
        dropout: Fraction,
        feature_scaling: Scaling,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(data, "renormalized", feature_scaling, lr, weight_decay)
        self.hops = 2
        self.declare_size(hidden * heads, 2 + self.operator.nnz // data.size)
        self.first = Attention(self.features.shape[1], hidden, heads, dropout)
        self.second = Attention(hidden * heads, data.classes, output_heads, dropout)

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        return self.second(self.encode(x, adjacency), adjacency).mean(1)

    def encode(self, x: Input, adjacency: Propagator) -> Tensor:
        return elu(self.first(x, adjacency).flatten(1))

    def embeddings(self) -> Tensor:
        return self.each_node(self.encode)
