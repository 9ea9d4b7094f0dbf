"""Chen et al. 2020, Simple and Deep Graph Convolutional Networks."""

import math

import torch
from torch import Tensor, nn

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.values import Count, Fraction, NonNegative, Positive
from embedlab.kernels.dropout import Dropout
from embedlab.kernels.reach import Propagator
from embedlab.models.features import Scaling
from embedlab.models.layers import Input, Linear
from embedlab.models.node_model import PropagationModel


class GCNII(PropagationModel):
    """H' = ReLU(((1 - alpha) Â H + alpha H_0) ((1 - beta) I + beta W)), beta = log(lam / l + 1)."""

    tasks = ("classify",)
    stackable = True

    def __init__(
        self,
        data: TrainingGraph,
        *,
        hidden: Count,
        layers: Count,
        alpha: Fraction,
        lam: Positive,
        dropout: Fraction,
        feature_scaling: Scaling,
        lr: Positive,
        weight_decay: NonNegative,
        conv_decay: NonNegative,
    ) -> None:
        super().__init__(data, "renormalized", feature_scaling, lr, weight_decay)
        self.hops, self.alpha, self.lam, self.conv_decay = layers, alpha, lam, conv_decay
        self.declare_size(hidden, layers)
        self.first, self.last = Linear(self.features.shape[1], hidden), Linear(hidden, data.classes)
        bound = hidden**-0.5
        self.convs = nn.ParameterList(
            torch.empty(hidden, hidden).uniform_(-bound, bound) for _ in range(layers)
        )
        self.dropout = Dropout(dropout)

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        return self.last(self.dropout(self.encode(x, adjacency)))

    def encode(self, x: Input, adjacency: Propagator) -> Tensor:
        h = initial = self.first(self.dropout(x)).relu()
        identity = torch.eye(h.shape[1], device=h.device)
        for layer, weight in enumerate(self.convs, 1):
            h = adjacency @ self.dropout(h)
            mapping = identity.lerp(weight, math.log(self.lam / layer + 1))
            h = (h.lerp(initial[: len(h)], self.alpha) @ mapping).relu()
        return h

    def embeddings(self) -> Tensor:
        return self.each_node(self.encode)

    def decay(self, parameter_name: str) -> float:
        return self.conv_decay if parameter_name.startswith("convs.") else self.weight_decay
