"""Scores, as fractions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedlab.contracts.results import Series

_MOST_MISTAKES = 20
_EXCERPT = 600  # characters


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


def ranking_scores(scores: Tensor, rows: Tensor, wanted: Tensor, top: int) -> Tensor:
    """[2, rows]: recall and NDCG within the `top` of each row, whose `wanted` columns are right.

    Tied columns share their places equally, so a constant scorer gets exactly chance.
    """
    top = min(top, scores.shape[1])
    leading = scores.topk(min(top + 1, scores.shape[1])).values
    best, own = leading[rows, :top], scores[rows, wanted][:, None]
    ahead, tied = (best > own).sum(1), (best == own).sum(1)
    # Only a tie for the last place can reach beyond the top.
    spilling = (leading[:, -1] == leading[:, top - 1]).nonzero().flatten()
    sharing = torch.zeros(len(scores), dtype=torch.int64, device=scores.device)
    sharing[spilling] = (scores[spilling] == leading[spilling, -1:]).sum(1)
    share = 1 / torch.where(own[:, 0] == best[:, -1], sharing[rows].maximum(tied), tied).clamp_min(
        1
    )

    places = torch.arange(top + 1, device=scores.device)
    gains = torch.where(places > 0, 1 / (places + 1).double().log2(), 0).cumsum(0)
    found = torch.stack([tied * share.double(), (gains[ahead + tied] - gains[ahead]) * share])
    totals = found.new_zeros(2, len(scores)).index_add_(1, rows, found)
    counts = rows.bincount(minlength=len(scores))
    return totals / torch.stack([counts, gains[counts.clamp_max(top)]])


def nth_unused(used: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """For each `n` in `picks`, the `n`th natural number that is not in the sorted `used`."""
    return picks + np.searchsorted(used - np.arange(len(used)), picks, side="right")


def add_label_scores(series: Series, scores: np.ndarray, labels: np.ndarray) -> None:
    for metric, value in label_scores(scores, labels).items() if len(labels) else ():
        series.setdefault(metric, []).append(value)


def describe_mistakes(
    shares: np.ndarray, labels: np.ndarray, rows: np.ndarray, names: list[str]
) -> dict[str, Any]:
    """For the report: the cells of the confusion matrix of `rows`, and the surest mistakes."""
    if not len(rows):
        return {}
    truth, guess, sureness = labels[rows], shares.argmax(1), shares.max(1)
    if truth.ndim == 2:  # the likeliest label is judged, against the first true one if it is wrong
        truth = np.where(truth[np.arange(len(rows)), guess], guess, truth.argmax(1))
    cells, counts = np.unique(truth * shares.shape[1] + guess, return_counts=True)
    wrong = np.flatnonzero(truth != guess)
    worst = wrong[np.argsort(-sureness[wrong], kind="stable")[:_MOST_MISTAKES]]
    return {
        "confusion": np.stack([*np.divmod(cells, shares.shape[1]), counts], 1).tolist(),
        "mistakes": [
            [names[rows[at]][:_EXCERPT], int(truth[at]), int(guess[at]), float(sureness[at])]
            for at in worst
        ],
    }
