"""Which n-grams a bag classifier's answers rest on: for one text, and for each class."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from embedlab.models.text.text_batches import Batch

if TYPE_CHECKING:
    from embedlab.models.text.embedding_bag import BagClassifier

_MOST_TELLING, _MOST_CLASSES_TOLD = 20, 12


def _label_scores(model: BagClassifier, outputs: Tensor) -> Tensor:
    """For each label, the score that explanations speak of. With two classes, its log-odds."""
    if model.multilabel:
        return model.calibration[0] * outputs
    both = torch.cat([-outputs, outputs], 1) if outputs.shape[1] == 1 else outputs
    return model.calibration[0] * (both - both.mean(1, keepdim=True))


def ngrams_that_count(
    model: BagClassifier, text: str, label: int, top: int
) -> list[tuple[str, float]]:
    """The words and n-grams that move the label's score most, for it or against it.

    By gradient times input, which for a linear head is exact.
    """
    bag = model.as_matrix(model.features([text]))
    batch = Batch.of(bag, model.device)
    with torch.enable_grad():
        weights = batch.weights.clone().requires_grad_()
        score = _label_scores(model, model(batch._replace(weights=weights)))[0, label]
        (gradient,) = torch.autograd.grad(score, weights)
    effects: dict[str, float] = defaultdict(float)
    names = model.features.spell_in(text, bag.indices)
    for name, effect in zip(names, (gradient * batch.weights).tolist(), strict=True):
        effects[name] += effect
    return sorted(effects.items(), key=lambda item: -abs(item[1]))[:top]


def telling_ngrams(model: BagClassifier) -> list[list[tuple[str, float]]]:
    """For the largest classes, the reasonably common n-grams that add most to a text."""
    sample = model.matrix[:: max(1, model.matrix.nnz // 2_000_000), : model.features.spelt]
    counts = np.bincount(sample.indices, minlength=sample.shape[1])
    common = np.flatnonzero(counts >= np.clip(sample.shape[0] // 300, 1, 25))
    weights = model.calibration.new_tensor(sample.sum(0)[common] / counts[common])
    rows = model.bag.weight[common] * weights[:, None]
    effects = _label_scores(model, model.head(rows) - model.head(rows.new_zeros(rows.shape[1])))
    sizes = model.labels.sum(0) if model.multilabel else np.bincount(model.labels)
    telling: list[list[tuple[str, float]]] = [[] for _ in range(model.classes)]
    for label in np.argsort(-sizes, kind="stable")[:_MOST_CLASSES_TOLD].tolist():
        values, places = effects[:, label].cpu().topk(min(_MOST_TELLING, len(common)))
        names = map(model.features.spell, common[places.numpy()].tolist())
        telling[label] = list(zip(names, values.tolist(), strict=True))
    return telling
