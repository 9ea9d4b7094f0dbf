"""What the report draws of the test part: ROC curves, and predicted against true values."""

from typing import Any

import numpy as np

_MOST_TARGETS = 12
_CURVE_POINTS = 200
_MOST_VALUES = 1000


def describe_roc(scores: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """Both are [rows, targets]. `truth` is 1, 0 or NaN, and a target needs both answers."""
    curves = []
    for target in np.flatnonzero((truth == 0).any(0) & (truth == 1).any(0))[:_MOST_TARGETS]:
        is_known = ~np.isnan(truth[:, target])
        curve = _roc(scores[is_known, target], truth[is_known, target] == 1)
        curves.append({"target": int(target), **curve})
    return {"roc": curves} if curves else {}


def describe_values(predicted: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """Both are [rows] or [rows, targets]. A large test part is sampled."""
    if not len(truth):
        return {}
    predicted, truth = predicted.reshape(len(truth), -1), truth.reshape(len(truth), -1)
    samples = []
    for target in np.flatnonzero(~np.isnan(truth).all(0))[:_MOST_TARGETS]:
        known = np.flatnonzero(~np.isnan(truth[:, target]))
        rows = np.random.default_rng(0).permutation(known)[:_MOST_VALUES]
        pairs = {"predicted": predicted[rows, target], "true": truth[rows, target]}
        about = {"target": int(target), "size": len(known)}
        samples.append(about | {name: values.tolist() for name, values in pairs.items()})
    return {"predicted_values": samples}


def _roc(scores: np.ndarray, is_positive: np.ndarray) -> dict[str, Any]:
    """Written out, since importing scikit-learn would add a second to every run."""
    order = np.argsort(-scores)
    ends_a_tie = np.append(scores[order][1:] != scores[order][:-1], True)
    counts = np.stack([~is_positive[order], is_positive[order]]).cumsum(1)[:, ends_a_tie]
    false, true = np.pad(counts / counts[:, -1:], ((0, 0), (1, 0)))
    # Evenly along the curve, with both ends of a long step, so that no corner is cut.
    after = np.searchsorted(false + true, np.linspace(0, 2, _CURVE_POINTS))
    kept = np.union1d(after, (after - 1).clip(0))
    return {
        "auc": float(np.trapezoid(true, false)),
        "false_positive_rate": false[kept].round(4).tolist(),
        "true_positive_rate": true[kept].round(4).tolist(),
    }
