"""Aggregation by max or min, with no message for each edge."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from embedlab.accelerate.graphs import over
from embedlab.kernels.memory import array, empty, is_stacked
from embedlab.kernels.sparse import Pattern
from embedlab.kernels.threads import in_parallel


class Extreme(NamedTuple):
    """Stands where a matrix would: `extreme @ x` aggregates over its edges."""

    edges: Pattern
    is_max: bool

    def __matmul__(self, x: Tensor) -> Tensor:
        return over(self.edges, self._aggregate, [x])

    def _aggregate(self, edges: Pattern, x: Tensor) -> Tensor:
        if not x.is_cpu or is_stacked(x) or x.dtype != torch.float32:
            return _by_torch(edges, x, "amax" if self.is_max else "amin")
        return _Maximum.apply(edges, x) if self.is_max else -_Maximum.apply(edges, -x)


def _by_torch(edges: Pattern, x: Tensor, how: str) -> Tensor:
    targets, sources = edges.coordinates
    messages, out = x.index_select(0, sources), x.new_zeros(len(edges.offsets) - 1, x.shape[1])
    return out.scatter_reduce(
        0, targets[:, None].expand_as(messages), messages, how, include_self=False
    )


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Pattern, x: Tensor) -> Tensor:
        out = empty(len(edges.offsets) - 1, x.shape[1])
        _run("forward", edges, x, out)
        ctx.edges = edges
        ctx.save_for_backward(x, out)
        return out

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        edges, (x, out) = ctx.edges, ctx.saved_tensors
        if torch.is_grad_enabled():  # a higher derivative is wanted
            pull_back = torch.func.vjp(lambda x: _by_torch(edges, x, "amax"), x)[1]
            return None, pull_back(gradients[0])[0]
        # Ties share the gradient. As in torch's scatter_reduce, the starting zero ties too.
        ties, grad_x = (out == 0).float(), x.new_zeros(x.shape)
        _run("add_where_equal", edges, out, x, x.new_ones(1, x.shape[1]), ties)
        _run("add_where_equal", edges.transposed[0], x, out, gradients[0] / ties, grad_x)
        return None, grad_x


def _run(name: str, edges: Pattern, *tables: Tensor) -> None:
    from embedlab.kernels import maximum

    arrays = list(map(array, (edges.offsets, edges.columns, *tables)))
    kernel, work = getattr(maximum, name), len(edges.columns) * tables[0].shape[1]
    in_parallel(lambda start, stop: kernel(*arrays, start, stop), arrays[0], work)
