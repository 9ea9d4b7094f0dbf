"""The losses of a text classifier, and the logits that each one's outputs stand for."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from embedlab.kernels.softmax import log_likelihoods

Loss = Literal["hinge", "cross_entropy", "squared"]

_LINEAR_FROM = 2.0  # a larger miss pulls no harder, so no rate makes training diverge
_SHARPNESS, _FEW_LABELS = 8.0, 16


def summed_loss(loss: Loss, outputs: Tensor, labels: Tensor) -> Tensor:
    """`labels` are classes, or flags for each label. Two classes share one output."""
    if labels.ndim == 2:
        flags = labels
    elif outputs.shape[1] == 1:
        flags = labels[:, None] > 0
    elif loss == "cross_entropy":
        return -log_likelihoods(outputs, labels).sum()
    else:
        flags = labels[:, None] == torch.arange(outputs.shape[1], device=labels.device)
    if loss == "hinge":  # a linear SVM's squared hinge, each class against the rest
        misses = (1 + torch.where(flags, -outputs, outputs)).relu()
        return functional.huber_loss(misses, torch.zeros_like(misses), "sum", _LINEAR_FROM)
    if loss == "squared":
        return (outputs - flags.float()).square().sum()
    return functional.binary_cross_entropy_with_logits(outputs, flags.float(), reduction="sum")


def as_logits(loss: Loss, outputs: Tensor, multilabel: bool) -> Tensor:
    """[texts, classes], before calibration."""
    is_shared = outputs.shape[1] == 1 and not multilabel
    if loss == "hinge" and multilabel and outputs.shape[1] > _FEW_LABELS:
        # So many labels' outputs crowd around -1, where the odds change far faster than above it.
        return functional.softplus((1 + outputs).clamp_min(-5), _SHARPNESS).log()
    if loss != "squared":
        return functional.pad(outputs, (1, 0)) if is_shared else outputs
    # These outputs estimate probabilities.
    if multilabel:
        return outputs.logit(1e-6)
    return (torch.cat([1 - outputs, outputs], 1) if is_shared else outputs).clamp(1e-6, 1).log()
