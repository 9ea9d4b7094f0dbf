"""`model.link_decoder=ncn`: Wang et al. 2024, Neural Common Neighbor."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedlab.kernels.neighbourhoods import HEURISTICS, Neighbourhoods
from embedlab.kernels.transfer import upload

WEIGHTS = "link_decoder."  # the start of their names among a run's weights
_CHUNK = 2**14
_DROPOUT = 0.1


class PairInputs(NamedTuple):
    """Pair `i` has the nodes `ends[i]`, which share `common[offsets[i]:offsets[i + 1]]`."""

    ends: np.ndarray
    offsets: np.ndarray
    common: np.ndarray
    heuristics: np.ndarray

    @classmethod
    def of(
        cls, graph: Neighbourhoods, ends: np.ndarray, is_hidden: np.ndarray | None = None
    ) -> "PairInputs":
        """A pair that `is_hidden` is an edge of the graph, which its degrees must not give away."""
        common, degrees = graph.common(ends), graph.degrees[ends]
        if is_hidden is not None:
            degrees -= is_hidden[:, None]
        scores = graph.scores(ends, common) | {"degree_product": degrees.prod(1)}
        counts = np.stack([*scores.values(), degrees.min(1)], 1, dtype=np.float32)
        return cls(ends, *common, np.log1p(counts))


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
        return self.score(z, PairInputs.of(graph, ends))

    def score(self, z: Tensor, inputs: PairInputs) -> Tensor:
        pairs, offsets, nodes, heuristics = (upload(array, z.device) for array in inputs)
        shared = F.embedding_bag(nodes, z, offsets[:-1], mode="sum")
        product = F.embedding(pairs[:, 0], z) * F.embedding(pairs[:, 1], z)
        h = self.product(product) + self.common(shared) + self.heuristics(heuristics)
        return self.head(h).flatten().float()

    def in_chunks(self, z: Tensor, graph: Neighbourhoods, ends: np.ndarray) -> Tensor:
        starts = range(0, len(ends), _CHUNK)
        return torch.cat([self(z, graph, ends[start : start + _CHUNK]) for start in starts])


def _activation(width: int) -> list[nn.Module]:
    return [nn.LayerNorm(width), nn.ReLU(), nn.Dropout(_DROPOUT)]
