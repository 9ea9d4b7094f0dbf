"""`model.link_decoder=ncn`: Wang et al. 2024, Neural Common Neighbor."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedlab.kernels.neighbourhoods import HEURISTICS, Neighbourhoods
from embedlab.kernels.transfer import upload

WEIGHTS = "link_decoder."  # the start of their names among a run's weights
_CHUNK = 2**14
_DROPOUT = 0.1


class LinkDecoder(nn.Module):
    """Scores (u, v) from z_u * z_v, the sum of their common neighbours' z, and the heuristics."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.product = nn.Sequential(nn.Linear(width, width), *_activation(width))
        self.common = nn.Linear(width, width, bias=False)
        self.heuristics = nn.Linear(len(HEURISTICS) + 1, width)
        self.head = nn.Sequential(nn.Linear(width, width), *_activation(width), nn.Linear(width, 1))

    def forward(self, z: Tensor, graph: Neighbourhoods, ends: np.ndarray) -> Tensor:
        """From z [nodes, width] and ends [pairs, 2] to a logit for each pair."""
        common = graph.common(ends)
        counts = [*graph.scores(ends, common).values(), graph.degrees[ends].min(1)]
        heuristics = upload(np.log1p(np.stack(counts, 1, dtype=np.float32)), z.device)
        offsets, nodes, pairs = (upload(array, z.device) for array in (*common, ends))
        shared = F.embedding_bag(nodes, z, offsets[:-1], mode="sum")
        product = F.embedding(pairs[:, 0], z) * F.embedding(pairs[:, 1], z)
        h = self.product(product) + self.common(shared) + self.heuristics(heuristics)
        return self.head(h).flatten().float()

    def in_chunks(self, z: Tensor, graph: Neighbourhoods, ends: np.ndarray) -> Tensor:
        starts = range(0, len(ends), _CHUNK)
        return torch.cat([self(z, graph, ends[start : start + _CHUNK]) for start in starts])


def _activation(width: int) -> list[nn.Module]:
    return [nn.LayerNorm(width), nn.ReLU(), nn.Dropout(_DROPOUT)]
