"""Scores, as fractions."""

import numpy as np
import torch
from torch import Tensor


def auc(positives: Tensor, negatives: Tensor) -> Tensor:
    """The chance that a positive outscores a negative. A tie counts as a half."""
    ranked = negatives.sort().values
    beaten = sum(torch.searchsorted(ranked, positives, right=right) for right in (False, True))
    return torch.as_tensor(beaten).sum().double() / (2 * len(positives) * len(negatives))


def top_labels(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark the `counts[i]` highest scores of each row `i`."""
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    return ranks < counts[:, None]


def label_scores(scores: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Accuracy and F1 of [nodes, classes] scores, or F1 alone when a node has several labels.

    As in the DeepWalk paper, a multi-label node is given as many labels as it truly has, and
    macro-F1 counts every class. Otherwise it counts the classes that occur or are predicted.
    """
    multilabel = labels.ndim == 2
    classes = scores.shape[1]
    if multilabel:
        predicted = top_labels(scores, labels.sum(1))
        hits, totals = (predicted & labels).sum(0), predicted.sum(0) + labels.sum(0)
    else:
        predicted = scores.argmax(1)
        hits = np.bincount(labels[predicted == labels], minlength=classes)
        totals = np.bincount(np.concatenate([predicted, labels]), minlength=classes)
    micro = float(2 * hits.sum() / totals.sum())
    f1 = 2 * hits / np.maximum(totals, 1)
    if multilabel:
        return {"micro_f1": micro, "macro_f1": float(f1.mean())}
    return {"accuracy": micro, "macro_f1": float(f1[totals > 0].mean())}
