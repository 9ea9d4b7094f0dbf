"""A model's loss under DistributedDataParallel, which averages gradients over the processes."""

import warnings
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from embedlab.contracts.model import GradientModel


class _Loss(nn.Module):
    """DDP watches calls of `forward`."""

    def __init__(self, model: GradientModel) -> None:
        super().__init__()
        self.model = model
        # A network may leave parameters unused. If it does not, DDP warns about looking for them.
        self.unused = nn.Parameter(torch.zeros(1, device=model.device))

    def forward(self, *batch: Any) -> Tensor:
        return self.model.loss(*batch)


class ParallelLoss:
    def __init__(self, model: GradientModel) -> None:
        self.model, self.weight = model, 1.0  # see `distributed.Share`
        # Buffers are left alone: they hold the graph in some models, and are sparse in others.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")  # in newer torch
            self.ddp = DistributedDataParallel(
                _Loss(model), broadcast_buffers=False, find_unused_parameters=True
            )

    def __call__(self, *batch: Any) -> Tensor:
        return self.ddp(*batch) * self.weight

    def of_whole_batch(self, loss: Tensor) -> Tensor:
        """Each process needs the same number, as a line search decides by it."""
        total = loss.detach().clone()
        dist.all_reduce(total)
        return total / dist.get_world_size()

    def share_statistics(self) -> None:
        """Batch norm's running means become those of rank 0, whose weights are saved."""
        for module in self.model.modules():
            if getattr(module, "track_running_stats", False):
                for buffer in module.buffers(recurse=False):
                    dist.broadcast(buffer, 0)
