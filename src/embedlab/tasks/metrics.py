"""The built-in metrics. Each takes a model's output and the target, and gives a fraction."""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor

from embedlab.contracts.metric import Metric
from embedlab.contracts.results import Series
from embedlab.contracts.values import Function

_UNEVEN_BELOW = 0.4  # the rarer of two classes has less than this share


def fraction(function: Callable[..., Tensor]) -> Metric:
    return Metric(Function(function), higher_is_better=True, percent=True)


def error(function: Callable[..., Tensor]) -> Metric:
    return Metric(Function(function), higher_is_better=False)


def compute(
    metrics: dict[str, Metric], output: Tensor, target: Tensor, only: Iterable[str] | None = None
) -> dict[str, Tensor]:
    names = metrics if only is None else [name for name in only if name in metrics]
    return {name: torch.as_tensor(metrics[name].function(output, target)) for name in names}


def append(series: Series, scores: dict[str, Tensor]) -> Series:
    for name, score in scores.items():
        series.setdefault(name, []).append(score.item())
    return series


def auc(scores: Tensor, is_positive: Tensor) -> Tensor:
    """The chance that a positive outscores a negative. A tie counts as a half."""
    is_positive = is_positive.bool()
    # Positives are sent to the end, not removed, so that no shape depends on a value.
    negatives = scores.masked_fill(is_positive, torch.inf).sort().values
    scores = scores.contiguous()
    beaten = torch.searchsorted(negatives, scores) + torch.searchsorted(
        negatives, scores, right=True
    )
    pairs = is_positive.sum() * (~is_positive).sum()
    return (beaten * is_positive).sum().double() / (2 * pairs)


def effective_size(metric: str, targets: Tensor) -> int:
    """How many examples an accuracy would need, to be as steady by chance as this metric is."""
    if metric != "auc" or targets.ndim > 1:
        return len(targets)
    positives = int(targets.count_nonzero())
    return max(1, 3 * positives * (len(targets) - positives) // len(targets))


def rmse(output: Tensor, target: Tensor) -> Tensor:
    return (output - target).square().mean().sqrt()


def mae(output: Tensor, target: Tensor) -> Tensor:
    return (output - target).abs().mean()


def accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits.argmax(1) == labels).sum().double() / len(labels)


def precision_at_1(logits: Tensor, labels: Tensor) -> Tensor:
    """How often a row's likeliest label is one of its true ones."""
    return labels.gather(1, logits.argmax(1, keepdim=True)).sum().double() / len(labels)


def binary_auc(logits: Tensor, labels: Tensor) -> Tensor:
    return auc(logits[:, 1] - logits[:, 0], labels)


def macro_f1(logits: Tensor, labels: Tensor) -> Tensor:
    """Over the classes that occur or are predicted."""
    predicted, classes = logits.argmax(1), logits.shape[1]
    hits = labels[predicted == labels].bincount(minlength=classes)
    totals = torch.cat([predicted, labels]).bincount(minlength=classes)
    return (2 * hits.double() / totals)[totals > 0].mean()


def answered_labels(logits: Tensor, labels: Tensor) -> Tensor:
    """What `predict` gives: the likeliest label, and every other of probability a half or more."""
    return (logits >= 0).scatter(1, logits.argmax(1, keepdim=True), True)


def as_many_as_true(logits: Tensor, labels: Tensor) -> Tensor:
    """The DeepWalk paper's protocol: a node's k likeliest labels, where it truly has k."""
    ranks = logits.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    return ranks < labels.sum(1, keepdim=True)


Decision = Callable[[Tensor, Tensor], Tensor]


def _multilabel_f1(decide: Decision, macro: bool, logits: Tensor, labels: Tensor) -> Tensor:
    predicted = decide(logits, labels)
    hits, totals = (predicted & labels).sum(0).double(), predicted.sum(0) + labels.sum(0)
    return (2 * hits / totals.clamp_min(1)).mean() if macro else 2 * hits.sum() / totals.sum()


def label_metrics(
    parts: list[Tensor], classes: int, decide: Decision = answered_labels
) -> dict[str, Metric]:
    """The metrics for the labels of these parts, the first of which trains. The main one leads."""
    train = parts[0]
    if train.ndim == 2:
        return {
            "micro_f1": fraction(partial(_multilabel_f1, decide, False)),
            "macro_f1": fraction(partial(_multilabel_f1, decide, True)),
        }
    metrics = {"accuracy": fraction(accuracy), "macro_f1": fraction(macro_f1)}
    if classes != 2 or any(len(labels.unique()) == 1 for labels in parts):
        return metrics
    ranking = {"auc": fraction(binary_auc)}
    is_uneven = train.bincount().min() < _UNEVEN_BELOW * len(train)
    return ranking | metrics if is_uneven else metrics | ranking


def rivals(scores: Tensor, rows: Tensor, wanted: Tensor, top: int) -> Tensor:
    """[2, entries]: how many of its row's scores are above each wanted entry, and how many equal.

    For an entry that has `top` above it, both may be too low.
    """
    leading = scores.topk(min(top + 1, scores.shape[1])).values
    best, own = leading[rows], scores[rows, wanted][:, None]
    # Only a tie for the last place can reach beyond the top.
    spilling = (leading[:, -1] == leading[:, :top][:, -1]).nonzero().flatten()
    sharing = torch.zeros(len(scores), dtype=torch.int64, device=scores.device)
    sharing[spilling] = (scores[spilling] == leading[spilling, -1:]).sum(1)
    tied = (best == own).sum(1).maximum(sharing[rows] * (own[:, 0] == best[:, -1]))
    return torch.stack([(best > own).sum(1), tied])


def ranking_scores(ahead: Tensor, tied: Tensor, rows: Tensor, top: int) -> Tensor:
    """[2, rows]: recall and NDCG within the `top`, from the `rivals` of each row's right columns.

    Tied columns share their places equally, so a constant scorer gets exactly chance.
    """
    first, last = ahead.clamp_max(top), (ahead + tied).clamp_max(top)
    places = torch.arange(top + 1, device=rows.device)
    gains = torch.where(places > 0, 1 / (places + 1).double().log2(), 0).cumsum(0)
    found = torch.stack([last - first, gains[last] - gains[first]]) / tied.clamp_min(1)
    counts = rows.bincount()
    totals = found.new_zeros(2, len(counts)).index_add_(1, rows, found)
    return totals / torch.stack([counts, gains[counts.clamp_max(top)]])
