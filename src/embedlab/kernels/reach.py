"""Propagation that computes only the rows which can still reach the nodes asked for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.kernels.sparse import SparseMatrix


@dataclass(frozen=True)
class Propagator:
    """Stands for a square matrix in `propagator @ x`.

    Nodes are ordered by their distance from the targets, so the nodes that matter after each hop
    are the leading rows of those that mattered before. A product may thus have fewer rows than `x`.
    """

    blocks: dict[int, SparseMatrix]  # by the number of rows that each one takes

    def __matmul__(self, x: Tensor) -> Tensor:
        return self._block(x.shape[0]) @ x

    def edges(self, rows: int) -> tuple[int, Tensor, Tensor]:
        """For input of this many rows: the output's rows, and each entry's target and source."""
        pattern = self._block(rows).pattern
        return len(pattern.offsets) - 1, *pattern.coordinates

    def _block(self, rows: int) -> SparseMatrix:
        if rows not in self.blocks:
            raise ValueError("The model propagates further than the `hops` that it declares")
        return self.blocks[rows]


def whole(operator: csr_array, device: torch.device) -> Propagator:
    return Propagator({operator.shape[1]: SparseMatrix.from_scipy(operator, device)})


def within_reach(
    operator: csr_array, targets: np.ndarray, hops: int, device: torch.device
) -> tuple[np.ndarray, Propagator]:
    """The nodes that influence `targets` in `hops` products, targets first, and their propagator.

    The weights are the whole operator's, so the targets' rows come out as in the full product.
    """
    position = np.full(operator.shape[0], -1)
    position[targets] = np.arange(len(targets))
    nodes = targets
    blocks = {}
    for _ in range(hops):
        rows = operator[nodes]
        found = np.zeros(len(position), bool)
        found[rows.indices] = True
        new = np.flatnonzero(found & (position < 0))
        position[new] = len(nodes) + np.arange(len(new))
        nodes = np.concatenate([nodes, new])
        block = csr_array(
            (rows.data, position[rows.indices], rows.indptr), shape=(rows.shape[0], len(nodes))
        )
        blocks[len(nodes)] = SparseMatrix.from_scipy(block, device)
        if not len(new):
            break
    return nodes, Propagator(blocks)
