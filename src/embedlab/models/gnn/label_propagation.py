"""Zhou et al. 2003, Learning with Local and Global Consistency."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Model, Step
from embedlab.contracts.values import Count, Fraction
from embedlab.kernels.sparse import SparseMatrix, normalized_adjacency


class LabelPropagation(Model):
    """Repeats F = alpha S F + (1 - alpha) Y, where Y marks the training labels."""

    tasks = ("classify",)
    probabilities: Tensor

    def __init__(self, data: TrainingGraph, *, alpha: Fraction, steps: Count) -> None:
        super().__init__()
        self.data, self.alpha, self.steps = data, alpha, steps
        self.register_buffer("probabilities", torch.zeros(data.size, data.classes))

    def step(self, batch: object, progress: float) -> Step:
        device = self.probabilities.device
        adjacency = SparseMatrix.from_scipy(normalized_adjacency(self.data.adjacency), device)
        nodes = torch.as_tensor(self.data.nodes, device=device)
        labels = torch.as_tensor(self.data.labels, device=device)
        labels = (labels if labels.ndim == 2 else one_hot(labels, self.data.classes)).float()
        # Further columns tell how much of any answer arrives at a node: one, or one for each
        # target if some are blank.
        is_given = ~labels.isnan()
        given = is_given.float() if not is_given.all() else labels.new_ones(len(labels), 1)
        labels, classes = labels.nan_to_num(), self.data.classes
        known = labels.new_zeros(self.data.size, classes + given.shape[1])
        known[nodes] = torch.cat([labels, given], dim=1)

        scores = known
        for _ in range(self.steps):
            scores = self.alpha * (adjacency @ scores) + (1 - self.alpha) * known

        # A node that no label reaches gets the training classes' frequencies.
        (answers, reach), usual = scores.tensor_split([classes], 1), known.sum(0)
        frequencies = usual[:classes] / usual[classes:].clamp_min(1)
        self.probabilities.copy_(torch.where(reach > 0, answers / reach, frequencies))
        return Step(((self.probabilities[nodes] - labels).square() * given).sum(1).mean())

    def logits(self, nodes: Tensor | None = None) -> Tensor:
        probabilities = self.probabilities if nodes is None else self.probabilities[nodes]
        if self.data.labels is not None and self.data.labels.ndim == 2:
            return probabilities.logit(1e-6)
        return probabilities.clamp_min(1e-12).log()
