"""Gasteiger et al. 2019, Predict then Propagate."""

from torch import Tensor

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.values import Count, Fraction, NonNegative, Positive
from embedlab.kernels.dropout import Dropout
from embedlab.kernels.reach import Propagator
from embedlab.models.features import Scaling
from embedlab.models.layers import Input, Linear
from embedlab.models.node_model import PropagationModel


class APPNP(PropagationModel):
    """An MLP's logits H, spread by personalised PageRank: Z = (1 - alpha) Â Z + alpha H."""

    tasks = ("classify",)
    stackable = True

    def __init__(
        self,
        data: TrainingGraph,
        *,
        hidden: Count,
        steps: Count,
        alpha: Fraction,
        dropout: Fraction,
        feature_scaling: Scaling,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(data, "renormalized", feature_scaling, lr, weight_decay)
        self.hops, self.steps, self.alpha = steps, steps, alpha
        self.declare_size(hidden, 2)
        self.first, self.second = (
            Linear(self.features.shape[1], hidden),
            Linear(hidden, data.classes),
        )
        self.dropout = Dropout(dropout)

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        z = h = self.second(self.dropout(self.first(self.dropout(x)).relu()))
        for _ in range(self.steps):
            z = adjacency @ z
            z = z.lerp(h[: len(z)], self.alpha)
        return z
