"""How much each feature counts in a text, under weighted pooling."""

import numpy as np

from embedlab.models.text.kernels.bags import count_features
from embedlab.models.text.kernels.ngrams import Bags

_LEAST_RATIO = 0.15  # so that a feature which is as common in all classes can still be used


def feature_weights(
    blocks: list[Bags],
    labels: np.ndarray,
    classes: int,
    size: int,
    smoothing: float,
    ratio_power: float,
    idf_power: float,
) -> np.ndarray:
    """A power of a feature's log-count ratio, times a power of its inverse document frequency.

    The ratio (Wang and Manning 2012) says how much likelier the feature is in a class than in the
    others. With more than two classes, it is the class for which that is largest.
    """

    def occurrences(texts: np.ndarray) -> np.ndarray:
        counts = np.zeros(size, np.int32)
        for bags in blocks:
            count_features(bags, texts, counts)
        return counts.astype(np.float32)

    everywhere, odds = occurrences(np.arange(len(labels))), np.ones(size, np.float32)
    is_binary = classes == 2 and labels.ndim == 1
    for label in range(1 if is_binary else classes) if size and ratio_power else ():
        inside = occurrences(
            np.flatnonzero(labels == label if labels.ndim == 1 else labels[:, label])
        )
        inside, outside = inside + smoothing, everywhere - inside + smoothing
        ratio = inside / outside * (outside.sum() / inside.sum())
        odds = np.maximum(odds, np.maximum(ratio, 1 / ratio) if is_binary else ratio)
    idf = 1 + np.log((1 + len(labels)) / (1 + everywhere)).clip(0)
    return (np.log(odds) + _LEAST_RATIO) ** ratio_power * idf**idf_power
