"""Batches of a sparse matrix's rows, drawn and used without leaving the device.

A GPU would have to be waited for to tell how many entries a batch has. There, every batch gets the
same number of slots instead, and those left over count for nothing.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.kernels.sparse import Pattern, SparseMatrix
from embedlab.kernels.transfer import upload

_SURPRISE = 14  # a batch outgrows its slots, and loses a few entries, once in e**14


@dataclass(frozen=True)
class Entries:
    """Coordinates and values. Unless `padded`, all are present, and sorted by row."""

    rows: Tensor
    columns: Tensor
    values: Tensor
    present: Tensor  # 1, or 0 for a spare slot, whose value is 0 too
    height: int
    padded: bool = False

    @classmethod
    def from_scipy(cls, matrix: csr_array, device: torch.device) -> Entries:
        rows, columns = upload(np.stack(matrix.tocoo().coords, dtype=np.int64), device)
        values = upload(matrix.data, device).float()
        return cls(rows, columns, values, torch.ones_like(values), matrix.shape[0])

    def __matmul__(self, dense: Tensor) -> Tensor:
        if self.padded:
            terms = dense.index_select(0, self.columns) * self.values[:, None]
            return dense.new_zeros(self.height, dense.shape[1]).index_add(0, self.rows, terms)
        offsets = torch.searchsorted(self.rows, torch.arange(self.height + 1, device=dense.device))
        return SparseMatrix(Pattern(offsets, self.columns, len(dense)), self.values) @ dense

    def add_to(self, table: Tensor, changes: Tensor) -> None:
        """`table += self.T @ changes`."""
        table.index_add_(0, self.columns, changes.index_select(0, self.rows) * self.values[:, None])

    @cached_property
    def sizes(self) -> Tensor:
        """How many entries each row has."""
        return self.present.new_zeros(self.height).index_add_(0, self.rows, self.present)

    def row_sums(self) -> Tensor:
        return self.values.new_zeros(self.height).index_add_(0, self.rows, self.values)

    def column_sums(self, width: int) -> Tensor:
        return self.values.new_zeros(width).index_add_(0, self.columns, self.values)

    def with_values(self, values: Tensor | float) -> Entries:
        return replace(self, values=values * self.present)

    def where(self, kept: Tensor) -> Entries:
        if self.padded:
            return replace(self, values=self.values * kept, present=self.present * kept)
        places = kept.nonzero().flatten()
        rows, columns, values, present = (part.index_select(0, places) for part in self._parts)
        return Entries(rows, columns, values, present, self.height)

    def above(self, other: Entries) -> Entries:
        lower = replace(other, rows=other.rows + self.height)
        rows, columns, values, present = map(torch.cat, zip(self._parts, lower._parts, strict=True))
        height = self.height + other.height
        return Entries(rows, columns, values, present, height, self.padded or other.padded)

    @property
    def _parts(self) -> tuple[Tensor, ...]:
        return self.rows, self.columns, self.values, self.present


class RowPicker:
    """`matrix[picked]`, for rows that are drawn at random in proportion to `chances`."""

    def __init__(self, matrix: csr_array, chances: np.ndarray, device: torch.device) -> None:
        self.offsets = upload(matrix.indptr, device).long()
        self.columns, self.values = upload(matrix.indices, device), upload(matrix.data, device)
        self.padded = device.type != "cpu"
        sizes = np.diff(matrix.indptr)
        self.mean = np.average(sizes, weights=chances)
        self.variance = np.average((sizes - self.mean) ** 2, weights=chances)
        self.longest = int(sizes.max())

    def __call__(self, picked: Tensor) -> Entries:
        stops = self.offsets[picked + 1]
        sizes = stops - self.offsets[picked]
        ends = sizes.cumsum(0)
        if self.padded:
            slots = torch.arange(self._room(len(picked)), device=picked.device)
            present = (slots < ends[-1]).float()
            # Spare slots are spread out, so that their additions do not queue up at one address.
            rows = torch.searchsorted(ends, slots, right=True).where(present > 0, slots % len(ends))
            places = (slots + (stops - ends)[rows]) % len(self.columns)
        else:
            rows = torch.repeat_interleave(sizes)
            present = torch.ones(len(rows))
            places = torch.arange(len(rows)) + (stops - ends).index_select(0, rows)
        columns, values = (part.index_select(0, places) for part in (self.columns, self.values))
        return Entries(rows, columns.long(), values * present, present, len(picked), self.padded)

    def _room(self, picks: int) -> int:
        """By Bernstein's inequality."""
        excess = (2 * _SURPRISE * picks * self.variance) ** 0.5 + 2 / 3 * _SURPRISE * self.longest
        return min(int(picks * self.mean + excess), picks * self.longest)
