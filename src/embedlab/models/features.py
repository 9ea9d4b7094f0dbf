"""Node features, scaled and stored in the form that multiplies fastest."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from embedlab.contracts.data import Features
from embedlab.contracts.graph import TrainingGraph, densify

Scaling = Literal["auto", "rows", "columns", "none"]

_SPARSE_BELOW = 0.2  # of the entries being non-zero


def scaled_features(data: TrainingGraph, scaling: Scaling) -> Features:
    """Sparse when mostly zero, else dense. A graph without features gets a sparse identity."""
    features = data.features
    if features is None:
        return data.prepared("identity", lambda: eye_array(data.size, dtype="f", format="csr"))
    return data.prepared(("features", scaling), lambda: _scale(features, scaling))


def _scale(features: Features, scaling: Scaling) -> Features:
    stored = features.nnz if isinstance(features, csr_array) else np.count_nonzero(features != 0)
    sparse = stored < _SPARSE_BELOW * features.shape[0] * features.shape[1]
    features = csr_array(features) if sparse else densify(features)
    if scaling == "auto":
        # Dividing by a row's sum suits word counts, but would wreck measurements such as ages.
        scaling = "rows" if sparse and features.min() >= 0 else "columns"
    if scaling == "rows":
        return diags_array(_inverse(abs(features).sum(1))) @ features
    if scaling == "columns" and isinstance(features, csr_array):  # centring would fill it in
        return csr_array(features @ diags_array(_inverse(abs(features).max(0).toarray())))
    if scaling == "columns":
        centred = features - features.mean(0, dtype=np.float64).astype(np.float32)
        return centred * _inverse(features.std(0, dtype=np.float64))
    return features


def _inverse(values: np.ndarray) -> np.ndarray:
    return (1 / np.where(values > 0, values, 1)).astype(np.float32)
