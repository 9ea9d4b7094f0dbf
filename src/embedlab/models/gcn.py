"""Kipf and Welling 2017, Semi-Supervised Classification with Graph Convolutional Networks."""

from itertools import pairwise

from torch import Tensor, nn

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.values import Count, Fraction, NonNegative, Positive
from embedlab.kernels.dropout import Dropout
from embedlab.kernels.reach import Propagator
from embedlab.models.features import Scaling
from embedlab.models.layers import Input, glorot
from embedlab.models.node_model import PropagationModel
from embedlab.models.operators import Propagation


class GraphConv(nn.Module):
    """Â X W, from [nodes, inputs] to [nodes, outputs]: the paper's equation 8."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        return adjacency @ (x @ self.weight)


class PolynomialConv(nn.Module):
    """Σ_k T_k(Â) X W_k over the Chebyshev polynomials T_0 .. T_order: the paper's equation 5.

    Order 1 is X W_0 + Â X W_1, and order 0 is a plain linear layer.
    """

    def __init__(self, inputs: int, outputs: int, order: int) -> None:
        super().__init__()
        self.weights = nn.ParameterList(glorot(inputs, outputs) for _ in range(order + 1))

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        # Clenshaw's recurrence propagates the narrow X W_k, and never the wide X.
        terms = [x @ weight for weight in self.weights]
        total, previous = terms.pop(), None
        while terms:
            spread = adjacency @ total
            rows = len(spread)
            following = terms.pop()[:rows] + (2 * spread if terms else spread)
            total, previous = following if previous is None else following - previous[:rows], total
        return total


class GCN(PropagationModel):
    """H' = ReLU(Â dropout(H) W), without biases, and with no ReLU on the last layer."""

    replayable = True

    def __init__(
        self,
        data: TrainingGraph,
        *,
        hidden: Count,
        layers: Count,
        residual: bool,
        propagation: Propagation,
        order: Count,
        dropout: Fraction,
        inner_dropout: bool,
        feature_scaling: Scaling,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(data, propagation, feature_scaling, lr, weight_decay)
        degree = {"chebyshev": order, "first_order": 1, "none": 0}.get(propagation)
        self.hops = layers * (1 if degree is None else degree)

        inputs = self.features.shape[1]
        self.declare_size(hidden, layers * (1 + (degree or 0)))
        self.stackable = data.labels is not None
        self.residual = residual
        self.convs = nn.ModuleList(
            GraphConv(*shape) if degree is None else PolynomialConv(*shape, degree)
            for shape in pairwise([inputs, *[hidden] * (layers - 1), data.classes or hidden])
        )
        self.dropouts = nn.ModuleList(
            Dropout(dropout if inner_dropout or layer in (0, layers - 1) else 0)
            for layer in range(layers)
        )

    def forward(self, x: Input, adjacency: Propagator) -> Tensor:
        return self.convs[-1](self.dropouts[-1](self.encode(x, adjacency)), adjacency)

    def encode(self, x: Input, adjacency: Propagator) -> Input:
        """The last hidden layer."""
        for layer in range(len(self.convs) - 1):
            h = self.convs[layer](self.dropouts[layer](x), adjacency).relu()
            x = h + x[: len(h)] if self.residual and layer > 0 else h
        return x

    def embeddings(self) -> Tensor | None:
        if self.data.labels is None:
            return super().embeddings()
        return self.each_node(self.encode) if len(self.convs) > 1 else None

    def decay(self, parameter_name: str) -> float:
        return self.weight_decay if parameter_name.startswith("convs.0.") else 0.0

    def penalty(self) -> Tensor | float:
        squares = sum(weight.square().sum() for weight in self.convs[0].parameters())
        return self.weight_decay / 2 * squares
