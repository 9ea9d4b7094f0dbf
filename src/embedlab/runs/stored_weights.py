"""A run's weights as today's model takes them, whichever release stored them."""

from pathlib import Path

import numpy as np

from embedlab.contracts.results import Arrays
from embedlab.contracts.sparse_weights import unpacked
from embedlab.runs import files

# Parts of names in format 1, and what they are today.
_RENAMED = {
    "embedlab.models.SageLink": {".neighbours.": ".lin_l.", ".own.": ".lin_r."},
    "embedlab.models.HeteroLink": {"encoder.raters": "raters"},
}


def read_weights(folder: Path) -> Arrays:
    """Old weights are told by their names: a later release may have finished a format 1 run."""
    config = files.read_config(folder).get("model", {})
    model = config.get("_target_")
    weights = unpacked(files.read_arrays(folder / files.WEIGHTS))
    for old, new in _RENAMED.get(model, {}).items():
        weights = {name.replace(old, new): array for name, array in weights.items()}

    # Format 1 multiplied a closed form's core into its factors, so what is left is the identity.
    if model == "embedlab.models.EASE" and "left" in weights and "core" not in weights:
        weights["core"] = np.eye(weights["left"].shape[1], dtype=np.float32)
    if model == "embedlab.models.BagClassifier":  # format 1 did not calibrate
        weights.setdefault("calibration", np.array([1, 0], np.float32))
    is_hetero_link = model == "embedlab.models.HeteroLink"
    if is_hetero_link and "path.basis" in weights and "path.scales" not in weights:
        weights |= _plain_low_rank(weights, config["path_weight"])
    return weights


def _plain_low_rank(weights: Arrays, weight: float) -> Arrays:
    """Format 1's closed-form path had no sparse part and no powers of the items' degrees."""
    items, rank = weights["path.basis"].shape
    has_core = weights.get("path.core", np.empty(0)).size > 0
    return {
        "path.core": weights["path.core"] if has_core else np.eye(rank, dtype=np.float32),
        "path.scales": np.ones(items, np.float32),
        "path.neighbours": np.zeros((items, 0), np.int32),
        "path.weights": np.zeros((items, 0), np.float32),
        "path.peaks": np.zeros(items, np.float32),
        "path.slope": np.zeros((), np.float32),
        "path.weight": np.array(weight, np.float32),
    }
