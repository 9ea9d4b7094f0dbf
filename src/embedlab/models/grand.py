"""Feng et al. 2020, Graph Random Neural Networks for Semi-Supervised Learning on Graphs."""

import torch
from torch import Tensor, nn

from embedlab.contracts.graph import TrainingGraph, densify
from embedlab.contracts.values import Count, Fraction, NonNegative, Positive
from embedlab.kernels.dropout import Dropout
from embedlab.kernels.reach import Propagator
from embedlab.kernels.sparse import SparseMatrix
from embedlab.models.features import Scaling, scaled_features
from embedlab.models.layers import Input, Linear
from embedlab.models.node_model import PropagationModel


class GRAND(PropagationModel):
    """An MLP on the mean of X, Â X, ..., Â^K X, where whole rows of X are dropped at random.

    Several such samples are drawn. The loss adds how far their predictions lie, on every node,
    from their sharpened mean.
    """

    tasks = ("classify",)
    stackable = True

    def __init__(
        self,
        data: TrainingGraph,
        *,
        hidden: Count,
        steps: Count,
        samples: Count,
        node_dropout: Fraction,
        input_dropout: Fraction,
        hidden_dropout: Fraction,
        temperature: Positive,
        consistency: NonNegative,
        batch_norm: bool,
        feature_scaling: Scaling,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(data, "renormalized", feature_scaling, lr, weight_decay)
        self.steps, self.samples, self.temperature, self.consistency = (
            steps,
            samples,
            temperature,
            consistency,
        )
        inputs = self.features.shape[1]
        # With nothing between the propagation and the first layer, that layer can go first.
        self.narrow = not input_dropout and not batch_norm
        self.declare_size(hidden if self.narrow else inputs, 2 * samples)
        if not self.narrow:
            self.features = data.prepared(
                ("dense", feature_scaling), lambda: densify(scaled_features(data, feature_scaling))
            )
        self.can_sample = False  # its loss spans all nodes
        self.node_dropout = Dropout(node_dropout)
        norm = nn.BatchNorm1d if batch_norm else nn.Identity
        self.before = nn.Sequential(norm(inputs), Dropout(input_dropout))
        self.first = Linear(inputs, hidden)
        self.rest = nn.Sequential(
            nn.ReLU(), norm(hidden), Dropout(hidden_dropout), Linear(hidden, data.classes)
        )

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        if self.narrow or isinstance(x, SparseMatrix):
            return self.rest(self.spread(x @ self.first.weight, adjacency) + self.first.bias)
        if self.training:
            return self.rest(self.first(self.before(self.spread(x, adjacency))))
        key = "grand", id(x), self.steps, self.node_dropout.p
        return self.rest(
            self.first(self.before(self.data.prepared(key, lambda: self.spread(x, adjacency))))
        )

    def spread(self, x: Tensor, adjacency: Propagator) -> Tensor:
        # As in the authors' code, kept rows are not rescaled, and evaluation scales down instead.
        scale = (1 - self.node_dropout.p) / (self.steps + 1)
        total = x = x * (scale * self.node_dropout(torch.ones(len(x), 1, device=x.device)))
        for _ in range(self.steps):
            total = (adjacency @ total).add_(x)
        return total

    def loss(self, batch: object = None) -> Tensor:
        logits = torch.stack([self.logits() for _ in range(self.samples)])
        supervised = (
            sum(self.label_loss(sample[self.nodes], self.labels) for sample in logits)
            / self.samples
        )
        shares = logits.softmax(2)
        sharpened = (shares.detach().mean(0).log() / self.temperature).softmax(1)
        return supervised + self.consistency * (shares - sharpened).square().sum(2).mean()
