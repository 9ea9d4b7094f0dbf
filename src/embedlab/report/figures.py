"""Figures of a run's answers on the test part."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from embedlab.report.gallery import GREY, chart, shortened

_MOST_CLASSES = 25


def confusion(cells: list[list[int]], classes: list[str]) -> Figure:
    truth, guess, counts = np.array(cells).T
    uses = np.bincount(np.concatenate([truth, guess]), np.tile(counts, 2))
    shown = np.sort(np.argsort(-uses, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(uses))])
    inside = np.isin(truth, shown) & np.isin(guess, shown)
    matrix = np.zeros((len(shown), len(shown)), int)
    matrix[shown.searchsorted(truth[inside]), shown.searchsorted(guess[inside])] = counts[inside]
    shares = matrix / matrix.sum(1, keepdims=True).clip(1)

    figure = Figure((2.6 + 0.32 * len(shown),) * 2)
    axes, labels = figure.subplots(), [shortened(classes[number], 20) for number in shown]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(matrix).tolist():
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(
            column, row, f"{matrix[row, column]:,}", ha="center", va="center", size=8, c=colour
        )
    slant: Any = {"rotation": 45, "ha": "right"} if max(map(len, labels)) > 4 else {}
    axes.set_xticks(range(len(shown)), labels, **slant)
    axes.set_yticks(range(len(shown)), labels)
    axes.set(xlabel="predicted", ylabel="true")
    if len(shown) < np.count_nonzero(uses):
        axes.set_title(f"the {len(shown)} commonest classes")
    return figure


def roc_curves(curves: list[dict[str, Any]], names: list[str]) -> Figure:
    """`curves` are those of `tasks.charts.describe_roc`."""
    figure, axes = chart(3.5 + 0.17 * len(curves))
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1, label="chance")
    for curve, name in zip(curves, names, strict=True):
        label = f" {shortened(name, 24)} (auc {curve['auc']:.3f})"
        axes.plot(curve["false_positive_rate"], curve["true_positive_rate"], label=label)
    axes.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    figure.legend(loc="outside lower center")
    return figure


def predicted_against_true(sample: dict[str, Any], name: str) -> Figure:
    """`sample` is one of those of `tasks.charts.describe_values`."""
    figure, axes = chart(3.6)
    true, predicted = (np.array(sample[key], float) for key in ("true", "predicted"))
    ends = [np.nanmin([true, predicted]), np.nanmax([true, predicted])]
    axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=1)
    axes.scatter(true, predicted, 12, alpha=0.6 if len(true) < 300 else 0.3, linewidths=0)
    axes.set(xlabel="true", ylabel="predicted", title=shortened(name, 40), aspect="equal")
    return figure
