"""Zhou et al. 2003, Learning with Local and Global Consistency."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Model, Step
from embedlab.contracts.values import Count, Fraction
from embedlab.kernels.sparse import SparseMatrix
from embedlab.limits import require_memory
from embedlab.models.operators import propagation_matrix


class LabelPropagation(Model):
    """Repeats F = alpha S F + (1 - alpha) Y, where Y marks the training labels."""

    tasks = ("classify",)
    shares: Tensor

    def __init__(self, data: TrainingGraph, *, alpha: Fraction, steps: Count) -> None:
        super().__init__()
        self.data, self.alpha, self.steps = data, alpha, steps
        require_memory(16 * data.size * data.classes, "A score for every node and class")
        self.register_buffer("shares", torch.zeros(data.size, data.classes))

    def step(self, batch: object, epoch: int) -> Step:
        device = self.shares.device
        operator = propagation_matrix(self.data.adjacency, "first_order_term")
        spread = SparseMatrix.from_scipy(operator, device)
        nodes = torch.as_tensor(self.data.nodes, device=device)
        labels = torch.as_tensor(self.data.labels, device=device)
        known = torch.zeros_like(self.shares)
        known[nodes] = (labels if labels.ndim == 2 else one_hot(labels, self.data.classes)).float()

        scores = known
        for _ in range(self.steps):
            scores = self.alpha * (spread @ scores) + (1 - self.alpha) * known

        # A node that no label reaches gets the training classes' frequencies.
        scores = torch.where(scores.sum(1, keepdim=True) > 0, scores, known.sum(0))
        self.shares.copy_(scores / scores.sum(1, keepdim=True))
        return Step((self.shares[nodes] - known[nodes]).square().sum(1).mean())

    def logits(self, nodes: Tensor | None = None) -> Tensor:
        shares = self.shares if nodes is None else self.shares[nodes]
        multilabel = self.data.labels is not None and self.data.labels.ndim == 2
        return shares.logit(1e-6) if multilabel else shares.clamp_min(1e-12).log()
