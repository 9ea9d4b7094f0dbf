"""What a bag classifier settles before it trains: its rows, batch size and first weights."""

from math import log
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from torch import nn

from embedlab.contracts.texts import TrainingTexts
from embedlab.errors import UserError
from embedlab.models.text.bag_losses import Loss

# Unless the batch size is given, it is chosen to keep an epoch's steps between these two.
_FEWEST_STEPS, _MOST_STEPS = 40, 400
_SMALLEST_SAFE_BATCH, _LARGEST_BATCH = 32, 2048


def safe_batch_size(texts: csr_array, table_lr: float | None, loss: Loss) -> int:
    """A batch's changes to the rows that its texts share add up, and must not overshoot."""
    size = texts.shape[0]
    largest = np.clip(size // _MOST_STEPS, 128, _LARGEST_BATCH)
    if table_lr and texts.nnz:
        sample = texts[:: 1 + size // 1000]
        overlap = np.square(sample.mean(0)).sum()  # the mean product of two texts
        curvature = 1 if loss == "hinge" else 0.1
        largest = min(largest, max(_SMALLEST_SAFE_BATCH, 1 / (curvature * table_lr * overlap)))
    return int(np.clip(size // _FEWEST_STEPS, 1, largest))


def start_below_zero(layer: Any, loss: Loss, labels: int) -> None:
    """Each label is told from all the others, so the first answer for each is no."""
    starts = {"hinge": 2 / labels - 1, "cross_entropy": -log(labels - 1), "squared": 1 / labels}
    nn.init.constant_(layer.bias, starts[loss])


def initialize(layer: Any, rule: str) -> None:
    match rule:
        case "glorot":
            nn.init.xavier_uniform_(layer.weight)
        case "normal":  # variance 2 / inputs
            nn.init.kaiming_normal_(layer.weight)
        case "positive":
            nn.init.uniform_(layer.weight, 0, 1)
        case "unit":  # so that `table_lr` means the same at any dimension
            nn.init.orthogonal_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def balanced_rows(data: TrainingTexts, size: int | None) -> np.ndarray:
    """The rows to train on: all, or the same fixed number from each class."""
    if size is None or not data.texts:
        return np.arange(len(data.texts))
    if data.labels.ndim == 2:
        raise UserError("model.balanced_sample needs texts with one label each.")
    order = np.random.default_rng(0).permutation(len(data.texts))
    each = max(1, size // data.classes)
    return np.concatenate([order[data.labels[order] == c][:each] for c in range(data.classes)])
