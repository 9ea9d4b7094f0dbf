"""What the tasks on classes share."""

from math import ceil

import numpy as np
import torch
from torch import Tensor

from embedlab.contracts.data import LabelledData
from embedlab.errors import UserError
from embedlab.limits import require_memory

_FEW_CLASSES = 20  # so few can be anything, such as half stars
_MANY_CLASSES = 100
_COPIES_OF_LOGITS = 6  # with their softmax, gradients and stored probabilities


def require_classes(data: LabelledData, check: bool) -> None:
    """Refuse labels that are measurements or identifiers, and classes that cannot fit in memory."""
    assert data.labels is not None
    classes, labelled = len(data.classes), len(data.labelled())
    if check and not data.multilabel and (kind := _other_than_classes(data)):
        shown = ", ".join(data.classes[:: ceil(classes / 3)])
        raise UserError(
            f"The labels look like {kind}, not classes: {labelled:,} labels have {classes:,} "
            f"different values, such as {shown}.\n"
            f"{'To predict them as numbers, use task=regress. ' * (kind == 'measurements')}"
            "Group them into classes, or choose another column with dataset.columns.label. "
            "If they are classes, give task.check_labels=false."
        )
    rows = len(data.labels)
    require_memory(
        4 * _COPIES_OF_LOGITS * rows * classes, f"A score for {rows:,} rows by {classes:,} classes"
    )


def _other_than_classes(data: LabelledData) -> str | None:
    assert data.labels is not None
    sizes = np.bincount(data.labels[data.labelled()], minlength=len(data.classes))
    sizes = sizes[sizes > 0]
    classes, alone = len(sizes), (sizes == 1).mean()
    try:
        values = np.array([name.replace(",", ".") for name in data.classes], float)
    except ValueError:
        return "names" if classes > _MANY_CLASSES and alone > 0.9 else None
    if (values % 1 != 0).any():
        is_measured = classes > _FEW_CLASSES or (classes > 4 and alone > 0.5)
    else:
        is_measured = (classes > _FEW_CLASSES and alone > 0.5) or (
            classes > _MANY_CLASSES and np.ptp(values) > 1.1 * classes and alone > 0.05
        )
    return "measurements" if is_measured else None


def commonest_labels(data: LabelledData) -> tuple[str, Tensor]:
    """The baseline's name, and its logits: each class's share of all the labels.

    The training labels would not do, since a split may have made their classes even.
    """
    assert data.labels is not None
    labels = torch.from_numpy(data.labels[data.labelled()])
    if data.multilabel:
        return "the commonest labels", (labels.sum(0) / len(labels)).logit(1e-6)
    counts = labels.bincount(minlength=len(data.classes))
    return "the commonest class", torch.log(counts.clamp_min(1e-6) / len(labels))
