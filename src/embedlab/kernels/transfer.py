"""Sending arrays to a device without waiting for it."""

import numpy as np
import torch
from torch import Tensor

_MOST_PINNED = 2**24  # bytes. torch keeps pinned memory for reuse, and pinning more is slow


def upload(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """A plain copy first waits for all queued work. One from pinned memory joins the queue."""
    tensor = torch.as_tensor(array)
    if device.type == "cuda" and tensor.nbytes <= _MOST_PINNED:
        tensor = tensor.contiguous().pin_memory()
    return tensor.to(device, non_blocking=True)
