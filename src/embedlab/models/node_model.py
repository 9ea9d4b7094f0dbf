"""Bases for networks that map a graph's features to one output row a node."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import GradientModel, Plan
from embedlab.kernels.reach import whole, within_reach
from embedlab.kernels.sparse import SparseMatrix
from embedlab.limits import require_memory
from embedlab.models.features import Scaling, scaled_features
from embedlab.models.operators import Propagation, propagation_matrix

_MOST_EDGES = 2**14  # an epoch of link prediction samples this many


class NodeModel(GradientModel):
    """Trains `forward(*self.inputs())` on the training nodes' labels or, without any, on links."""

    tasks = ("classify", "link")

    def __init__(self, data: TrainingGraph, lr: float, weight_decay: float) -> None:
        super().__init__(lr, weight_decay)
        self.data = data

    @abstractmethod
    def inputs(self) -> tuple[Any, ...]:
        """The arguments of `forward` for the whole graph, on the model's device."""

    def logits(self, nodes: Tensor | None = None) -> Tensor:
        logits = self(*self.inputs())
        return logits if nodes is None else logits[nodes]

    def start(self, plan: Plan) -> None:
        super().start(plan)
        data, device = self.data, self.device
        if data.labels is None:
            self.edges = torch.as_tensor(np.stack(data.adjacency.tocoo().coords), device=device)
        else:
            self.nodes, self.labels = data.prepared(
                ("labels", device),
                lambda: [
                    torch.as_tensor(part, device=device) for part in (data.nodes, data.labels)
                ],
            )

    def embeddings(self) -> Tensor | None:
        return self.logits() if self.data.labels is None else None

    def loss(self) -> Tensor:
        if self.data.labels is None:
            return self._link_loss()
        return self.label_loss(self.logits(self.nodes))

    def label_loss(self, logits: Tensor) -> Tensor:
        if self.labels.ndim == 2:
            # Summed over classes, so that weight decay weighs as it does against one label.
            return binary_cross_entropy_with_logits(logits, self.labels.float()) * logits.shape[1]
        return cross_entropy(logits, self.labels)

    def _link_loss(self) -> Tensor:
        """Kipf and Welling's graph auto-encoder: dot products tell edges from random pairs."""
        vectors, edges = self.logits(), self.edges
        if edges.shape[1] > _MOST_EDGES:
            edges = edges[:, torch.randint(edges.shape[1], (_MOST_EDGES,), device=edges.device)]
        pairs = torch.cat([edges, torch.randint_like(edges, len(vectors))], dim=1)
        scores = (embedding(pairs[0], vectors) * embedding(pairs[1], vectors)).sum(1)
        is_edge = torch.arange(len(scores), device=scores.device) < edges.shape[1]
        return binary_cross_entropy_with_logits(scores, is_edge.float())


class PropagationModel(NodeModel):
    """A NodeModel on the fast path: `forward(x, adjacency)` uses both only through `@`.

    `x` is sparse when the features are. A model that sets `hops`, the number of times that it
    multiplies by `adjacency`, is computed only on the nodes within that reach of those asked for.
    That is exact if it treats rows independently otherwise, so not with batch normalisation.
    """

    hops: int | None = None

    def __init__(
        self,
        data: TrainingGraph,
        propagation: Propagation,
        feature_scaling: Scaling,
        lr: float,
        weight_decay: float,
    ) -> None:
        super().__init__(data, lr, weight_decay)
        self.operator = data.prepared(
            ("operator", propagation), lambda: propagation_matrix(data.adjacency, propagation)
        )
        self.features = scaled_features(data, feature_scaling)

    def declare_size(self, width: int, layers: int) -> None:
        """Before the weights are made: refuse what cannot fit, and let seeds train side by side."""
        rows = self.features.shape[1] + layers * self.data.size + max(layers - 2, 0) * width
        self.footprint = self.features.size + self.operator.nnz + rows * width
        require_memory(16 * self.footprint, f"A network of {layers:,} layers of {width:,} units")

    def inputs(self) -> tuple[Any, ...]:
        return self._inputs_for(None)

    def logits(self, nodes: Tensor | None = None) -> Tensor:
        if nodes is None or self.hops is None:
            return super().logits(nodes)
        return self(*self._inputs_for(nodes))[: len(nodes)]

    def _inputs_for(self, nodes: Tensor | None) -> tuple[Any, ...]:
        device = self.device

        def prepare() -> tuple[Any, ...]:
            if nodes is None or self.hops is None:
                return self._on_device(self.features), whole(self.operator, device)
            reached, adjacency = within_reach(self.operator, nodes.cpu().numpy(), self.hops, device)
            return self._on_device(self.features[reached]), adjacency

        # The entry holds on to its sources, so that nothing else can come to have their ids.
        sources = nodes, self.operator, self.features
        key = *map(id, sources), self.hops, device
        return self.data.prepared(key, lambda: (prepare(), sources))[0]

    def _on_device(self, features: csr_array | np.ndarray) -> SparseMatrix | Tensor:
        if isinstance(features, csr_array):
            return SparseMatrix.from_scipy(features, self.device)
        return torch.as_tensor(features, device=self.device)
