"""Vectors for the items of a heterogeneous graph, and for whatever its users bring of their own."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from embedlab.contracts.ratings import ITEMS, USERS, TrainingRatings
from embedlab.kernels.sparse import SparseMatrix
from embedlab.models.recommenders import averaging


class HeteroEncoder(nn.Module):
    """h = id + x W for each node type, then h_v += W_r mean_{u in r(v)} h_u over each relation r.

    Other relations carry messages both ways. The target relation carries them here from a sample
    of each item's users; the way back, from a user's items, is the caller's.
    """

    def __init__(self, data: TrainingRatings, dim: int, raters: int, init: float) -> None:
        super().__init__()
        self.data, context = data, data.context
        self.relations = [
            (
                source,
                target,
                csr_array(
                    (np.ones(len(ends[0]), "f"), (ends[1], ends[0])),
                    (context.sizes[target], context.sizes[source]),
                ),
            )
            for first, second, edges in context.relations
            for source, target, ends in ((first, second, edges), (second, first, edges[::-1]))
        ]
        self.raters = data.prepared(("raters", raters), lambda: _sample_raters(data, raters))
        senders = {ITEMS, *(source for source, _, _ in self.relations)}
        self.ids = nn.ParameterDict(
            {str(kind): init * torch.randn(context.sizes[kind], dim) for kind in sorted(senders)}
        )
        self.features = nn.ParameterDict(
            {
                str(kind): init * torch.randn(x.shape[1], dim)
                for kind, x in sorted(context.features.items())
            }
        )
        self.transforms = nn.ModuleList(nn.Linear(dim, dim, bias=False) for _ in self.relations)
        self.tastes = nn.Parameter(init * torch.randn(context.sizes[USERS] * bool(raters), dim))

    def forward(self, silent: Tensor | None = None) -> tuple[Tensor | None, Tensor]:
        """Users and items. `silent` users, whose edges are being predicted, send nothing."""
        features, means, of_raters = self._inputs(self.tastes.device)
        h = {int(kind): ids for kind, ids in self.ids.items()}
        for kind, x in features.items():
            mapped = x @ self.features[str(kind)]
            h[kind] = h[kind] + mapped if kind in h else mapped
        # Other types first, so that their messages tell of their other neighbours too.
        for receivers in (range(2, len(self.data.context.sizes)), (USERS, ITEMS)):
            before = dict(h)
            for (source, target, _), mean, transform in zip(
                self.relations, means, self.transforms, strict=True
            ):
                if target in receivers:
                    h[target] = h[target] + mean @ transform(before[source])
        if len(self.tastes):
            tastes = self.tastes if silent is None else self.tastes.index_fill(0, silent, 0)
            h[ITEMS] = h[ITEMS] + of_raters @ tastes
        return h.get(USERS), h[ITEMS]

    def _inputs(
        self, device: torch.device
    ) -> tuple[dict[int, Tensor], list[SparseMatrix], SparseMatrix]:
        def prepare() -> tuple[dict[int, Tensor], list[SparseMatrix], SparseMatrix]:
            features = self.data.context.features
            scaled = {
                kind: torch.as_tensor(_scale(x), device=device) for kind, x in features.items()
            }
            means = [averaging(matrix, device) for *_, matrix in self.relations]
            return scaled, means, averaging(self.raters, device)

        return self.data.prepared(("hetero", id(self.raters), device), prepare)


def _scale(x: np.ndarray) -> np.ndarray:
    """Columns that are not flags are standardised, and rows are at most of unit length."""
    is_flag = ((x == 0) | (x == 1)).all(0)
    x = np.where(is_flag, x, (x - x.mean(0)) / np.maximum(x.std(0), 1e-12))
    return (x / np.linalg.norm(x, axis=1, keepdims=True).clip(1)).astype(np.float32)


def _sample_raters(data: TrainingRatings, most: int) -> csr_array:
    """[items, users], with about `most` users for each item that has more."""
    edges = data.history.tocoo()
    draws = np.random.default_rng(0).random(edges.nnz, np.float32)
    kept = draws * np.bincount(edges.col)[edges.col] < most
    return csr_array(
        (np.ones(kept.sum(), "f"), (edges.col[kept], edges.row[kept])), edges.shape[::-1]
    )
