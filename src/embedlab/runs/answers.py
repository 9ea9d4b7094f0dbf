"""From a model's outputs to answers: labels, values, and what each of them rests on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from embedlab.errors import UserError

Answer = dict[str, Any]


def highest(scores: np.ndarray, top: int) -> np.ndarray:
    """The positions of the `top` highest scores, best first, and earliest first among equals."""
    if top < 1:
        raise UserError("top must be at least 1.")
    least = np.partition(scores, -top)[-top] if top < len(scores) else -np.inf
    candidates = np.flatnonzero(scores >= least)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:top]]


def label_answers(
    names: Sequence[str],
    probabilities: np.ndarray,
    classes: Sequence[str],
    top: int | None,
    multilabel: bool,
) -> Iterator[Answer]:
    """`probabilities` has a row for each name."""
    tops = np.full(len(names), 1 if top is None else top)
    if top is None and multilabel:
        tops = (probabilities >= 0.5).sum(1).clip(1)
    likeliest = probabilities.argmax(1).tolist()
    for name, row, count, best in zip(names, probabilities, tops.tolist(), likeliest, strict=True):
        for label in [best] if count == 1 else highest(row, count):
            yield {"input": name, "label": classes[label], "probability": row.item(label)}


def value_answers(names: Sequence[str], values: np.ndarray) -> Iterator[Answer]:
    """One answer for each name, with a list as its value if there are several targets."""
    for name, row in zip(names, values, strict=True):
        yield {"input": name, "value": row.squeeze().tolist()}


def target_answers(
    names: Sequence[str], values: np.ndarray, targets: Sequence[str]
) -> Iterator[Answer]:
    """One answer for each name and target."""
    targets = targets or list(map(str, range(values.shape[1])))
    for name, row in zip(names, values.tolist(), strict=True):
        for target, value in zip(targets, row, strict=True):
            yield {"input": name, "target": target, "value": value}


def explained(
    answers: Iterable[Answer],
    row_of: Callable[[str], int],
    columns: Sequence[str],
    explain: Callable[[list[tuple[int, int]]], list[Answer]],
) -> Iterator[Answer]:
    """`columns` names the network's outputs, and `explain` gives the reasons for (row, column)."""

    def column_of(answer: Answer) -> int:
        name = str(answer.get("label", answer.get("target", 0)))
        return columns.index(name) if name in columns else int(name)

    answers = list(answers)
    reasons = explain([(row_of(answer["input"]), column_of(answer)) for answer in answers])
    return (answer | why for answer, why in zip(answers, reasons, strict=True))
