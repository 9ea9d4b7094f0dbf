"""Torch's fused update rules, without `torch.optim.Optimizer`.

Building one of those imports torch's compiler, which takes longer than ten Cora runs.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from embedlab.contracts.model import Optimizer, Update
from embedlab.contracts.values import Fraction, Positive


class Rule(Optimizer):
    """An update that keeps a few tensors, its slots, for each parameter."""

    @abstractmethod
    def slots(self, parameter: Tensor) -> list[Tensor]: ...

    @abstractmethod
    def apply(self, *tensors: list[Tensor], **given: Any) -> None:
        """Gets parameters, their gradients, then a list for each slot; `lr` and `weight_decay`."""

    def _apply_to_rows(
        self, parameter: Tensor, gradient: Tensor, slots: list[Tensor], **given: Any
    ) -> None:
        """A sparse gradient changes its own rows alone, as in torch's SparseAdam."""
        (rows, totals), wholes = _summed_rows(gradient), [parameter, *slots]
        parts = [whole.index_select(0, rows) if whole.ndim else whole for whole in wholes]
        self.apply([parts[0]], [totals], *([part] for part in parts[1:]), **given)
        for whole, part in zip(wholes, parts, strict=True):
            if whole.ndim:
                whole.index_copy_(0, rows, part)

    def bind(self, parameters: Sequence[Tensor], decays: Sequence[float]) -> Update:
        slots = [self.slots(parameter) for parameter in parameters]

        @torch.no_grad()
        def step(rate: float | Tensor) -> None:
            dense: dict[float, list[list[Tensor]]] = {}  # by decay: each group takes one call
            for parameter, decay, own in zip(parameters, decays, slots, strict=True):
                gradient, parameter.grad = parameter.grad, None
                if gradient is not None and gradient.is_sparse:
                    self._apply_to_rows(parameter, gradient, own, lr=rate, weight_decay=decay)
                elif gradient is not None:
                    dense.setdefault(decay, []).append([parameter, gradient, *own])
            for decay, group in dense.items():
                self.apply(*map(list, zip(*group, strict=True)), lr=rate, weight_decay=decay)

        state = {
            f"optimizer.{number}.{place}": tensor
            for number, own in enumerate(slots)
            for place, tensor in enumerate(own)
        }
        return Update(step, state)


def _summed_rows(gradient: Tensor) -> tuple[Tensor, Tensor]:
    """A GPU would have to be waited for to tell how many rows differ, so there they repeat."""
    if gradient.is_cpu:
        gradient = gradient.coalesce()
        return gradient.indices()[0], gradient.values()
    rows, values = gradient._indices()[0], gradient._values()
    first = torch.searchsorted(rows.sort().values, rows)
    return rows, torch.zeros_like(values).index_add_(0, first, values)[first]


@dataclass(frozen=True)
class Adam(Rule):
    betas: tuple[Fraction, Fraction]
    eps: Positive
    decoupled: bool

    def slots(self, parameter: Tensor) -> list[Tensor]:
        return [torch.zeros_like(parameter), torch.zeros_like(parameter), parameter.new_zeros(())]

    def apply(self, *tensors: list[Tensor], **given: Any) -> None:
        parameters, gradients, means, squares, steps = tensors
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            decoupled_weight_decay=self.decoupled,
            amsgrad=False,
            beta1=self.betas[0],
            beta2=self.betas[1],
            eps=self.eps,
            maximize=False,
            **given,
        )


@dataclass(frozen=True)
class SGD(Rule):
    momentum: Fraction

    def slots(self, parameter: Tensor) -> list[Tensor]:
        return [torch.zeros_like(parameter)] if self.momentum else []

    def apply(self, *tensors: list[Tensor], **given: Any) -> None:
        parameters, gradients, *slots = tensors
        velocities: list[Any] = slots[0] if slots else [None] * len(parameters)
        sgd(
            parameters,
            gradients,
            velocities,
            fused=True,
            momentum=self.momentum,
            dampening=0,
            nesterov=False,
            maximize=False,
            **given,
        )
