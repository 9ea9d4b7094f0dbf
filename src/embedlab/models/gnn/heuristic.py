"""Liben-Nowell and Kleinberg 2007, and Zhou et al. 2009: link scores that need no training."""

import torch
from torch import Tensor

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Model, Step
from embedlab.kernels.neighbourhoods import Heuristic, Neighbourhoods


class LinkHeuristic(Model):
    """Scores a pair by its degrees, or by its common neighbours, each of degree d.

    One of those counts 1, or 1 / log d for Adamic-Adar, or 1 / d for resource allocation.
    """

    tasks = ("link",)
    scores_pairs = True

    def __init__(self, data: TrainingGraph, *, method: Heuristic) -> None:
        super().__init__()
        self.neighbourhoods, self.method = Neighbourhoods.of(data.adjacency), method

    def step(self, batch: object, progress: float) -> Step:
        return Step(0.0)

    def pair_scores(self, ends: Tensor) -> Tensor:
        scores = self.neighbourhoods.scores(ends.cpu().numpy())[self.method]
        return torch.from_numpy(scores).to(ends.device)
