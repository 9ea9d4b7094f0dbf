"""Bases for networks that map a graph's features to one output row a node."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, cast

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Batches, GradientModel, Plan
from embedlab.kernels.reach import whole, within_reach
from embedlab.kernels.sparse import SparseMatrix
from embedlab.kernels.transfer import upload
from embedlab.limits import require_memory
from embedlab.models.features import Scaling, scaled_features
from embedlab.models.operators import Propagation, propagation_matrix
from embedlab.models.sampled import Neighbourhood, NodeSampler

_DECAYED_ROWS = 1000
_MOST_EDGES = 2**14  # an epoch of link prediction samples this many


class NodeModel(GradientModel):
    """Trains `forward(*self.inputs())` on the training nodes' labels or, without any, on links."""

    tasks: ClassVar[tuple[str, ...]] = ("classify", "link")

    def __init__(self, data: TrainingGraph, lr: float, weight_decay: float) -> None:
        # Without features, each node has a weight row of its own, whose gradient shrinks as
        # the graph grows. A fixed decay would leave a large graph's rows at zero.
        share = min(1, _DECAYED_ROWS / data.size) if data.features is None else 1
        super().__init__(lr, weight_decay * share)
        self.data = data
        self.can_sample = data.labels is not None
        self.sampler: NodeSampler | None = None

    @abstractmethod
    def inputs(self) -> tuple[Any, ...]:
        """The arguments of `forward` for the whole graph, on the model's device."""

    def incoming(self) -> csr_array:
        """The edges that mini-batches sample from, with a row for each target."""
        return csr_array(self.data.adjacency.T)

    @abstractmethod
    def sampled_inputs(self, batch: Neighbourhood) -> tuple[Any, ...]:
        """The arguments of `forward` for a sampled neighbourhood."""

    def logits(self, nodes: Tensor | None = None) -> Tensor:
        if self.sampler is not None:
            return self.each_node(self, nodes)
        logits = self(*self.inputs())
        return logits if nodes is None else logits[nodes]

    def each_node(self, function: Callable[..., Any], nodes: Tensor | None = None) -> Tensor:
        """`function(*inputs)` for all nodes: at once, or in mini-batches if training was."""
        if self.sampler is None:
            return function(*self.inputs())
        batches = self.sampler.batches(
            torch.arange(self.data.size) if nodes is None else nodes, False
        )
        return torch.cat(
            [function(*self.sampled_inputs(b))[: b.seeds].clone() for (b,) in batches.items]
        )

    def batches(self, epoch: int) -> Batches:
        if self.sampler is None:
            return super().batches(epoch)
        return self.sampler.batches(torch.as_tensor(self.data.nodes), True)

    def start(self, plan: Plan) -> None:
        super().start(plan)
        data, device = self.data, self.device
        if plan.sampling:
            self.sampler = NodeSampler(self.incoming(), plan.sampling)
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

    def loss(self, batch: Neighbourhood | None = None) -> Tensor:
        if batch is not None:
            logits = self(*self.sampled_inputs(batch))[: batch.seeds]
            return self.label_loss(logits, self.labels[upload(batch.positions, self.device)])
        if self.data.labels is None:
            return self._link_loss()
        return self.label_loss(self.logits(self.nodes), self.labels)

    def label_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        if labels.ndim == 2:
            # Summed over classes, so that weight decay weighs as it does against one label.
            return binary_cross_entropy_with_logits(logits, labels.float()) * logits.shape[1]
        return cross_entropy(logits, labels)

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
        if nodes is None or self.hops is None or self.sampler:
            return super().logits(nodes)
        return self(*self._inputs_for(nodes))[: len(nodes)]

    def incoming(self) -> csr_array:
        """A node's own term is never sampled away, so it is left out here."""
        self.loops = self.operator.diagonal()
        others = csr_array(self.operator - diags_array(self.loops))
        self.degrees = np.diff(others.indptr)
        return others

    def sampled_inputs(self, batch: Neighbourhood) -> tuple[Any, ...]:
        """Each sampled edge stands for degree / sampled ones, so a row's sum is unbiased."""
        scale = self.degrees[batch.nodes] / np.diff(batch.incoming.indptr).clip(1)
        block = csr_array(
            diags_array(scale) @ batch.incoming + diags_array(self.loops[batch.nodes])
        )
        if self.hops is None:
            return self._rows_of_features(batch.nodes), whole(block, self.device)
        reached, adjacency = within_reach(block, np.arange(batch.seeds), self.hops, self.device)
        return self._rows_of_features(batch.nodes[reached]), adjacency

    def _inputs_for(self, nodes: Tensor | None) -> tuple[Any, ...]:
        device = self.device

        def prepare() -> tuple[Any, ...]:
            if nodes is None or self.hops is None:
                return self._all_features(), whole(self.operator, device)
            reached, adjacency = within_reach(self.operator, nodes.cpu().numpy(), self.hops, device)
            if isinstance(self.features, csr_array):
                return self._rows_of_features(reached), adjacency
            x = cast(Tensor, self._all_features())  # sent once, for every set of nodes
            return x.index_select(0, upload(reached, device)), adjacency

        # The entry holds on to its sources, so that nothing else can come to have their ids.
        sources = nodes, self.operator, self.features
        key = *map(id, sources), self.hops, device
        return self.data.prepared(key, lambda: (prepare(), sources))[0]

    def _all_features(self) -> SparseMatrix | Tensor:
        key, features = (id(self.features), self.device), self.features
        return self.data.prepared(key, lambda: (self._on_device(features), features))[0]

    def _rows_of_features(self, nodes: np.ndarray) -> SparseMatrix | Tensor:
        return self._on_device(self.features[nodes])

    def _on_device(self, features: csr_array | np.ndarray) -> SparseMatrix | Tensor:
        if isinstance(features, csr_array):
            return SparseMatrix.from_scipy(features, self.device)
        return upload(features, self.device)
