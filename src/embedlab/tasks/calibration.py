"""Making a classifier's probabilities mean what they say, and measuring how well they do."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

_BINS = 15
_PRIOR = 0.5  # the deviation of the scale's logarithm, so that a few labels move it little
_MOST_LOGITS = 2**20  # two numbers need no more


def fit_calibration(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """The scale and shift of the logits that give the lowest cross-entropy on these labels.

    With one label a row the shift does nothing, and this is temperature scaling (Guo et al. 2017).
    As in Platt's method the labels are softened a little, or a perfect score would mean certainty.
    """
    step = 1 + logits.numel() // _MOST_LOGITS
    logits, labels = logits[::step].detach().float().cpu(), labels[::step].cpu()
    doubt = 2 / (len(labels) + 2)
    log_scale, shift = parameters = torch.zeros(2, 1).unbind()
    optimizer = torch.optim.LBFGS(
        [parameter.requires_grad_() for parameter in parameters],
        tolerance_grad=1e-3,
        line_search_fn="strong_wolfe",
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        scaled = logits * log_scale.clamp(-10, 10).exp() + shift
        if labels.ndim == 1:
            value = cross_entropy(scaled, labels, label_smoothing=doubt)
        else:
            softened = labels * (1 - doubt) + doubt * labels.float().mean()
            value = binary_cross_entropy_with_logits(scaled, softened) * labels.shape[1]
        value = value + (log_scale[0] / _PRIOR).square() / (2 * len(labels))
        value.backward()
        return value

    optimizer.step(loss)
    return log_scale.clamp(-10, 10).exp().item(), shift.item() if labels.ndim == 2 else 0.0


def calibration_error(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean gap between the likeliest label's probability and how often it is right.

    Answers are grouped by that probability, in bins of equal width (Naeini et al. 2015).
    """
    probability, guess = (logits.softmax(1) if labels.ndim == 1 else logits.sigmoid()).max(1)
    is_right = guess == labels if labels.ndim == 1 else labels.gather(1, guess[:, None])[:, 0]
    bins = (probability * _BINS).long().clamp(0, _BINS - 1)
    gaps = probability.new_zeros(_BINS).index_add_(0, bins, probability - is_right.float())
    return gaps.abs().sum() / len(labels)
