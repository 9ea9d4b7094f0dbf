"""Wu et al. 2019, Simplifying Graph Convolutional Networks."""

from torch import Tensor

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.values import Count, NonNegative, Positive
from embedlab.kernels.reach import Propagator
from embedlab.models.features import Scaling
from embedlab.models.layers import Input, Linear
from embedlab.models.node_model import PropagationModel


class SGC(PropagationModel):
    """Â^K X W + b. Propagating X W keeps X sparse, and gives the same as propagating X."""

    tasks = ("classify",)
    stackable = True

    def __init__(
        self,
        data: TrainingGraph,
        *,
        steps: Count,
        feature_scaling: Scaling,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(data, "renormalized", feature_scaling, lr, weight_decay)
        self.hops = self.steps = steps
        self.declare_size(data.classes, steps)
        self.linear = Linear(self.features.shape[1], data.classes)

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        h = x @ self.linear.weight
        for _ in range(self.steps):
            h = adjacency @ h
        return h + self.linear.bias
