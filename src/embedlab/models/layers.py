"""Layers that take sparse features as well as dense ones."""

from typing import TypeAlias

import torch
from torch import Tensor, nn

from embedlab.kernels.sparse import SparseMatrix

Input: TypeAlias = Tensor | SparseMatrix


def glorot(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))


class Linear(nn.Module):
    """X W + b, initialised as `nn.Linear` is."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, x: Input) -> Tensor:
        return x @ self.weight + self.bias
