"""What the report shows of a classifier's mistakes."""

import re
from typing import Any

import numpy as np

from embedlab.tasks.charts import describe_roc

_MOST_MISTAKES = 20
_EXCERPT = 10_000  # characters


def describe_mistakes(
    probabilities: np.ndarray, labels: np.ndarray, rows: np.ndarray, names: list[str]
) -> dict[str, Any]:
    """For the report: the confusion matrix of `rows`, the surest mistakes, and any ROC curve."""
    if not len(rows):
        return {}
    truth, guess, confidence = labels[rows], probabilities.argmax(1), probabilities.max(1)
    if truth.ndim == 2:  # the likeliest label is judged, against the first true one if it is wrong
        truth = np.where(truth[np.arange(len(rows)), guess], guess, truth.argmax(1))
    cells, counts = np.unique(truth * probabilities.shape[1] + guess, return_counts=True)
    wrong = np.flatnonzero(truth != guess)
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:_MOST_MISTAKES]]
    has_roc = labels.ndim == 1 and probabilities.shape[1] == 2
    return {
        **(describe_roc(_log_odds(probabilities), truth[:, None]) if has_roc else {}),
        "confusion": np.stack([*np.divmod(cells, probabilities.shape[1]), counts], 1).tolist(),
        "mistakes": [
            [_excerpt(names[rows[at]]), int(truth[at]), int(guess[at]), float(confidence[at])]
            for at in worst
        ],
    }


def _excerpt(text: str) -> str:
    """A very long text is cut between two words."""
    return text if len(text) <= _EXCERPT else re.sub(r"\s\S{0,30}$", "", text[:_EXCERPT]) + " …"


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Of the second class. They tell apart answers whose probability rounds to 1."""
    return np.diff(np.log(probabilities.clip(1e-38)))
