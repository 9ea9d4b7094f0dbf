"""From a vector for each node to a score for each pair."""

from collections.abc import Callable

import torch
from torch import Tensor

from embedlab.tasks.edge_splits import Pairs

Operator = Callable[[Tensor, Tensor], Tensor]

# Grover and Leskovec 2016's ways to combine two vectors, by the name of the score that each gives.
OPERATORS: dict[str, Operator] = {
    "auc": lambda u, v: u * v,  # Hadamard
    "auc_average": lambda u, v: (u + v) / 2,
    "auc_l1": lambda u, v: (u - v).abs(),
    "auc_l2": lambda u, v: (u - v).square(),
}
_CHUNK = 2**14


def dot(u: Tensor, v: Tensor) -> Tensor:
    return (u * v).sum(1)


def in_chunks(operator: Operator, vectors: Tensor, ends: Tensor) -> Tensor:
    return torch.cat([operator(*vectors[chunk].unbind(1)) for chunk in ends.split(_CHUNK)])


class PairClassifier:
    """A logistic regression on one of OPERATORS, fitted to `pairs`."""

    def __init__(self, vectors: Tensor, pairs: Pairs, operator: str) -> None:
        from sklearn.linear_model import LogisticRegression

        self.vectors, self.operator = vectors, OPERATORS[operator]
        features = in_chunks(self.operator, vectors, pairs.ends).double()
        scale = features.std(0).clamp_min(1e-12)
        standard = ((features - features.mean(0)) / scale).numpy()
        fitted = LogisticRegression(solver="newton-cholesky").fit(standard, pairs.is_edge.numpy())
        self.weights = torch.from_numpy(fitted.coef_[0]) / scale

    def __call__(self, ends: Tensor) -> Tensor:
        return in_chunks(lambda u, v: dot(self.operator(u, v), self.weights), self.vectors, ends)
