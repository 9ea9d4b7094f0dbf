"""A constant sparse matrix times a dense one, under autograd and vmap, on any device.

A CSR product is a weighted sum of table rows, which is what `embedding_bag` computes. It repeats
exactly on a GPU, and lets us transpose once. A large one on a CPU has a kernel of its own.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor
from torch.nn.functional import pad

from embedlab.kernels.memory import array, empty, is_stacked, is_worth_a_kernel
from embedlab.kernels.threads import in_parallel
from embedlab.kernels.transfer import upload

_PIECE = 64  # entries
_WIDEST = 256  # values of a row that fit in registers


@cache
def _tile(width: int) -> int:
    """The part of a row to sum at a time. Only AVX-512 has the registers for the widest."""
    has_room = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return width if has_room or width % 64 else 64


def _sum_bags(table: Tensor, rows: Tensor, offsets: Tensor, weights: Tensor | None) -> Tensor:
    # Mode 0 is "sum". The checks in torch.nn.functional cost more than a small product.
    return torch.embedding_bag(table, rows, offsets, False, 0, False, weights, True)[0]


def normalized_adjacency(adjacency: csr_array, self_loops: bool = False) -> csr_array:
    """D^-1/2 A D^-1/2, with a row for each target. D holds in-degrees, and 1 where there is none.

    With `self_loops`, a node that has no loop first gets one of weight 1, as in PyG's `GCNConv`.
    """
    incoming = csr_array(adjacency.T, dtype=np.float64)
    if self_loops:
        incoming = incoming + diags_array((incoming.diagonal() == 0).astype(float))
    degrees = incoming.sum(1)
    scale = diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
    return csr_array(scale @ incoming @ scale, dtype=np.float32)


def _index_type(largest: int) -> torch.dtype:
    return torch.int32 if largest < 2**31 else torch.int64


@dataclass(eq=False)
class Pattern:
    """Where a CSR matrix's stored values lie."""

    offsets: Tensor
    columns: Tensor
    width: int
    longest: tuple[int, int] = (0, 0)  # row and column, where that is known and matters
    is_brief: bool = False  # it serves one step, so no recording will spare the cost of a call
    _tilings: dict[int, Pattern] = field(default_factory=dict)

    def multiply(self, values: Tensor, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        table, (rows, width) = dense.detach().contiguous(), (len(self.offsets) - 1, dense.shape[1])
        if (
            is_worth_a_kernel(rows * width, torch_is_quick=self.is_brief)
            and width <= _WIDEST
            and table.is_cpu
            and table.dtype == torch.float32
        ):
            from embedlab.kernels.products import sparse_times_dense

            out = empty(rows, width)
            shift = np.zeros(width, np.float32) if bias is None else array(bias.float())
            arrays = *map(array, (self.offsets, self.columns, values, table)), shift, out.numpy()
            work = (len(self.columns) // 2 + 2 * rows) * width
            in_parallel(partial(sparse_times_dense(width, _tile(width)), *arrays), arrays[0], work)
            return out
        out = self._by_bags(values, table)
        return out if bias is None else out.add_(bias.detach())

    def _by_bags(self, values: Tensor, table: Tensor) -> Tensor:
        if self.longest[0] <= 4 * _PIECE:
            return _sum_bags(table, self.columns, self.offsets, values)
        cuts, pieces, offsets = self._in_pieces
        return _sum_bags(_sum_bags(table, self.columns, cuts, values), pieces, offsets, None)

    @cached_property
    def _in_pieces(self) -> tuple[Tensor, Tensor, Tensor]:
        """A GPU adds up a row's entries one by one, so it would wait long for a hub.

        Gives offsets that cut each row into pieces, then the bags of pieces that make up the rows.
        """
        offsets = self.offsets
        like: dict[str, Any] = {"dtype": offsets.dtype, "device": offsets.device}
        marks = torch.arange(0, len(self.columns), _PIECE, **like)
        following = torch.searchsorted(offsets, marks, right=True)
        # Counted from the row's own start, so that its rounding does not depend on other rows.
        inner = (marks + (offsets[following - 1] - marks) % _PIECE).minimum(offsets[following])
        cuts = torch.cat([offsets, inner]).sort().values
        ends = torch.searchsorted(cuts, offsets, right=True).to(offsets.dtype) - 1
        return cuts, torch.arange(len(cuts) - 1, **like), pad(ends[1:], (1, 0))

    @cached_property
    def transposed(self) -> tuple[Pattern, Tensor]:
        """The transpose's pattern, and the order in which it stores our values."""
        index, height = self.columns.dtype, len(self.offsets) - 1
        if self.columns.is_cpu:  # scipy sorts by counting, which is several times faster
            places = torch.arange(len(self.columns), dtype=index)
            arrays = tuple(part.numpy() for part in (places, self.columns, self.offsets))
            flipped = csr_array(arrays, shape=(height, self.width)).tocsc()
            offsets, rows = (
                torch.as_tensor(a, dtype=index) for a in (flipped.indptr, flipped.indices)
            )
            return Pattern(offsets, rows, height), torch.from_numpy(flipped.data)
        columns, order = self.columns.sort(stable=True)
        bounds = torch.arange(self.width + 1, dtype=index, device=columns.device)
        offsets = torch.searchsorted(columns, bounds).to(index)
        return Pattern(offsets, self._rows()[order], height, self.longest[::-1]), order.to(index)

    @cached_property
    def coordinates(self) -> tuple[Tensor, Tensor]:
        return self._rows().long(), self.columns.long()

    def _rows(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.columns))

    def tiled(self, copies: int) -> Pattern:
        """A block-diagonal pattern of this many copies."""
        if copies not in self._tilings:
            stored = len(self.columns)
            index = _index_type(copies * max(stored, self.width, len(self.offsets)))
            copy = torch.arange(copies, device=self.columns.device)[:, None]
            offsets = pad((self.offsets[1:] + copy * stored).flatten(), (1, 0))
            columns = (self.columns + copy * self.width).flatten()
            self._tilings[copies] = Pattern(
                offsets.to(index), columns.to(index), copies * self.width, self.longest
            )
        return self._tilings[copies]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, dense: Tensor, bias: Tensor | None) -> Tensor:
        ctx.matrix = matrix
        return matrix.pattern.multiply(matrix.values, dense, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        _, for_dense, for_bias = ctx.needs_input_grad
        grad_dense = ctx.matrix.transposed() @ gradients[0] if for_dense else None
        return None, grad_dense, gradients[0].sum(0) if for_bias else None


class _MappedProduct(torch.autograd.Function):
    """Under vmap, one block-diagonal product. Kept apart because this style of Function is slow."""

    @staticmethod
    def forward(pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
        return pattern.multiply(values, dense)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        pass

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], *inputs: Any) -> tuple[Tensor, int]:
        copies = info.batch_size
        values, dense = (
            tensor.expand(copies, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
            for tensor, axis in zip(inputs[1:], axes[1:], strict=True)
        )
        product = SparseMatrix(inputs[0].tiled(copies), values.flatten()) @ dense.flatten(0, 1)
        return product.unflatten(0, (copies, -1)), 0


@dataclass(eq=False)
class SparseMatrix:
    """`matrix @ dense` has gradients, of any order, with respect to `dense` alone."""

    pattern: Pattern
    values: Tensor
    known_transpose: SparseMatrix | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.pattern.offsets) - 1, self.pattern.width

    def transposed(self) -> SparseMatrix:
        if self.known_transpose is None:
            pattern, order = self.pattern.transposed
            self.known_transpose = SparseMatrix(pattern, self.values.index_select(0, order))
        return self.known_transpose

    @classmethod
    def from_scipy(cls, matrix: csr_array, device: torch.device) -> SparseMatrix:
        index = _index_type(max(matrix.nnz, *matrix.shape))
        offsets, columns = (upload(a, device).to(index) for a in (matrix.indptr, matrix.indices))
        pattern = Pattern(offsets, columns, matrix.shape[1])
        if device.type != "cpu" and matrix.nnz:
            by_row, by_column = np.diff(matrix.indptr), np.bincount(matrix.indices)
            pattern.longest = int(by_row.max()), int(by_column.max())
        return cls(pattern, upload(matrix.data, device).float())

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.times(dense)

    def times(self, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        """`self @ dense + bias`."""
        if dense.shape[0] != self.pattern.width:
            raise ValueError(f"Expected {self.pattern.width} rows, got {dense.shape[0]}")
        if self.values.requires_grad:
            raise ValueError("A SparseMatrix is constant: its values cannot be learned")
        if dense.dtype != self.values.dtype:  # as under autocast
            wider = torch.promote_types(dense.dtype, self.values.dtype)
            matrix = self
            if wider != self.values.dtype:
                matrix = SparseMatrix(self.pattern, self.values.to(wider))
            return matrix.times(dense.to(wider), bias).to(dense.dtype)
        if is_stacked(dense) or (bias is not None and is_stacked(bias)):
            product = _MappedProduct.apply(self.pattern, self.values, dense)
            return product if bias is None else product + bias
        if torch.is_grad_enabled() and (dense.requires_grad or bias is not None):
            return _Product.apply(self, dense, bias)
        return self.pattern.multiply(self.values, dense, bias)
