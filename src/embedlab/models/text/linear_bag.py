"""A trained bag with a linear head, without torch, whose import takes longer than most queries."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from embedlab.contracts.results import Arrays
from embedlab.models.text.kernels.bags import sum_rows
from embedlab.models.text.text_features import TextFeatures, TextSettings

_LINEAR = {"_target_": "embedlab.models.BagClassifier", "hidden": None, "bias": True}


@dataclass(frozen=True)
class LinearBag:
    features: TextFeatures
    table: np.ndarray
    weight: np.ndarray
    bias: np.ndarray
    calibration: np.ndarray

    @classmethod
    def of(cls, model: dict[str, Any], weights: Arrays) -> "LinearBag | None":
        """None for any other model, and for a run whose parts do not fit: torch will say why."""
        if not _LINEAR.items() <= model.items() or model.get("loss") == "squared":
            return None
        try:
            features = TextFeatures.from_state(msgspec.convert(model, TextSettings), weights)
            names = "bag.weight", "head.0.weight", "head.0.bias", "calibration"
            table, weight, bias, calibration = (weights[name] for name in names)
        except (msgspec.ValidationError, KeyError, RuntimeError):
            return None
        dim = table.shape[-1] if model.get("dim") == "auto" else model.get("dim")
        fits = table.shape == (features.rows, dim) and weight.shape == (len(bias), dim)
        return cls(features, table, weight, bias, calibration) if fits else None

    def classify(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """[texts, classes] probabilities, and whether each text has a known word."""
        bags = self.features(texts)
        pooled = np.zeros((len(texts), self.table.shape[1]), np.float32)
        sum_rows(self.table, *bags, pooled)
        logits = self.calibration[0] * (pooled @ self.weight.T + self.bias)
        if len(self.bias) == 1:  # two classes share one output
            logits = np.hstack([np.zeros_like(logits), logits])
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True), self.features.have_known_words(bags)
