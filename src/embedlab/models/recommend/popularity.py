"""The baseline that recommends the same to everyone."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.contracts.model import Factors, Model, Step
from embedlab.contracts.ratings import TrainingRatings


class Popularity(Model):
    """An item's score is the number of its training edges."""

    kind = "ratings"
    tasks = ("link",)
    counts: Tensor

    def __init__(self, data: TrainingRatings) -> None:
        super().__init__()
        self.history = data.history
        self.register_buffer("counts", torch.zeros(data.history.shape[1], 1))

    def step(self, batch: object, progress: float) -> Step:
        counts = np.bincount(self.history.indices, minlength=len(self.counts))
        self.counts[:, 0] = torch.from_numpy(counts)
        probabilities = counts[counts > 0] / counts.sum()
        # The loss of a softmax that ignores the user.
        return Step(float(-probabilities @ np.log(probabilities)))

    def factors(self, history: csr_array) -> Factors:
        def users(rows: np.ndarray) -> Tensor:
            return self.counts.new_ones(len(rows), 1)

        return Factors(users, self.counts, users_are_independent=True)
