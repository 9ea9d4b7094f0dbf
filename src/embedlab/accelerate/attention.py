"""Attention over edges under autograd: by the kernels on a CPU, else by torch's own operations."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from embedlab.accelerate.graphs import over
from embedlab.kernels.memory import array, empty, is_stacked
from embedlab.kernels.sparse import Pattern
from embedlab.kernels.threads import in_parallel

_WIDEST = 1024  # wider rows take long to compile


class Scoring(NamedTuple):
    """With no `slope`, a score is key . query. Else it is weights . LeakyReLU(key + query)."""

    edges: Pattern  # a row for each target
    slope: float | None
    keep: Tensor | None  # dropout's factors, [edges, heads]


def attend(
    scoring: Scoring, keys: Tensor, queries: Tensor, values: Tensor, weights: Tensor | None = None
) -> Tensor:
    """Each tensor has a row for each source or target, then heads, then channels."""
    weights = keys.new_ones(keys.shape[1:]) if weights is None else weights.view(keys.shape[1:])
    return over(scoring.edges, partial(_attend, scoring), [keys, values], queries, weights)


def _attend(
    scoring: Scoring, edges: Pattern, keys: Tensor, values: Tensor, queries: Tensor, weights: Tensor
) -> Tensor:
    scoring = scoring._replace(edges=edges)
    if not values.is_cpu or is_stacked(values) or values[0].numel() > _WIDEST:
        return _by_torch(scoring, keys, queries, values, weights)
    inputs = (tensor.float() for tensor in (keys, queries, values, weights))
    return _Attend.apply(scoring, *inputs).to(values.dtype)


def _by_torch(
    scoring: Scoring, keys: Tensor, queries: Tensor, values: Tensor, weights: Tensor
) -> Tensor:
    targets, sources = scoring.edges.coordinates
    key, query = keys.index_select(0, sources), queries.index_select(0, targets)
    if scoring.slope is None:
        scores = (key * query).sum(2)
    else:
        scores = (F.leaky_relu(key + query, scoring.slope) * weights).sum(2)
    blank, rows = scores.new_zeros(queries.shape[:2]), targets[:, None].expand_as(scores)
    peaks = blank.scatter_reduce(0, rows, scores.detach(), "amax", include_self=False)
    odds = (scores - peaks.index_select(0, targets)).exp()
    alpha = odds / blank.index_add(0, targets, odds).index_select(0, targets)
    alpha = alpha if scoring.keep is None else alpha * scoring.keep
    messages = alpha[..., None] * values.index_select(0, sources)
    return messages.new_zeros(len(queries), *values.shape[1:]).index_add(0, targets, messages)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scoring: Scoring, *tensors: Tensor) -> Tensor:
        keys, queries, values, _ = tensors
        alpha = empty(len(scoring.edges.columns), keys.shape[1])
        out = empty(len(queries), *values.shape[1:])
        _run("forward", scoring, scoring.edges, None, tensors, alpha, out)
        ctx.scoring = scoring._replace(keep=None)  # only saved tensors are freed by backward
        ctx.save_for_backward(alpha, scoring.keep, *tensors)
        return out

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        alpha, keep, *tensors = ctx.saved_tensors
        scoring, grad = ctx.scoring._replace(keep=keep), gradients[0].contiguous()
        if torch.is_grad_enabled():  # a higher derivative is wanted
            _, pull_back = torch.func.vjp(lambda *inputs: _by_torch(scoring, *inputs), *tensors)[:2]
            return None, *pull_back(grad)
        keys, queries, _, weights = tensors
        grad_keys, grad_queries, grad_values = (empty(*t.shape) for t in tensors[:3])
        per_edge = empty(2 * len(alpha), keys.shape[1])
        at_targets = alpha, grad, per_edge, grad_queries
        _run("backward_to_targets", scoring, scoring.edges, None, tensors, *at_targets)
        at_sources = grad, per_edge, grad_keys, grad_values
        _run("backward_to_sources", scoring, *scoring.edges.transposed, tensors, *at_sources)
        grad_weights = None
        if ctx.needs_input_grad[4]:  # since LeakyReLU(z) is z times its own derivative
            grad_weights = (grad_keys * keys).sum(0) + (grad_queries * queries).sum(0)
        if scoring.slope is not None:
            grad_keys, grad_queries = grad_keys.mul_(weights), grad_queries.mul_(weights)
        return None, grad_keys, grad_queries, grad_values, grad_weights


def _run(
    name: str,
    scoring: Scoring,
    edges: Pattern,
    order: Tensor | None,
    tensors: Sequence[Tensor],
    *others: Tensor,
) -> None:
    from embedlab.kernels import attention

    def flat(tensor: Tensor) -> np.ndarray:
        return array(tensor).reshape(-1)

    (_, heads, size), channels = tensors[0].shape, tensors[2].shape[2]
    kernel = getattr(attention, name)(scoring.slope is None, heads, size, channels)
    keep = np.empty(0, np.float32) if scoring.keep is None else flat(scoring.keep.float())
    index = edges.offsets, edges.columns, edges.columns if order is None else order
    arguments = (
        attention.Edges(*map(flat, index)),
        attention.Inputs(*map(flat, tensors), np.float32(scoring.slope or 0), keep),  # type: ignore[call-arg,arg-type]
        *map(flat, others),
    )
    work = 2 * len(edges.columns) * heads * (size + channels)
    in_parallel(lambda start, stop: kernel(*arguments, start, stop), flat(edges.offsets), work)
