"""Any PyG module that maps `(x, edge_index)` to logits."""

import inspect
from typing import Annotated, Any

import numpy as np
from torch import Tensor, nn
from torch_geometric.nn import GCN

from embedlab.console import log
from embedlab.contracts.graph import TrainingGraph, densify
from embedlab.contracts.model import Plan
from embedlab.contracts.values import ClassIn, Count, Fraction, NonNegative, Positive
from embedlab.errors import UserError
from embedlab.kernels.transfer import upload
from embedlab.limits import require_memory
from embedlab.models.features import Scaling, scaled_features
from embedlab.models.node_model import NodeModel
from embedlab.models.sampled import Neighbourhood


class PygModel(NodeModel):
    """Wraps `class_name(in_channels=..., out_channels=..., **args)`.

    Without features, each node gets a learned vector. That is an identity matrix times a weight
    matrix, without the dense nodes-by-nodes input that PyG's layers would need.
    """

    def __init__(
        self,
        data: TrainingGraph,
        *,
        class_name: Annotated[type, ClassIn("torch_geometric.nn")],
        hidden: Count,
        layers: Count,
        dropout: Fraction,
        args: dict[str, Any],
        feature_scaling: Scaling,
        lr: Positive,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(data, lr, weight_decay)
        if not issubclass(class_name, nn.Module):
            raise UserError(f"model.class_name: {class_name.__name__} is not a torch module.")
        self.feature_scaling, self.hidden = feature_scaling, hidden
        require_memory(
            4 * hidden * layers * (data.size + 4 * hidden),
            f"A network of {layers:,} layers of {hidden:,} units",
        )
        self.node_vectors = nn.Embedding(data.size, hidden) if data.features is None else None
        if self.node_vectors is not None:
            nn.init.xavier_uniform_(self.node_vectors.weight)

        usual = {
            "in_channels": hidden if data.features is None else data.features.shape[1],
            "hidden_channels": hidden,
            "out_channels": data.classes or hidden,
            "num_layers": layers,
            "dropout": dropout,
            "num_nodes": data.size,
        }
        accepted = inspect.signature(class_name).parameters
        try:
            self.network = class_name(**{k: v for k, v in usual.items() if k in accepted} | args)
        except (TypeError, ValueError) as error:
            raise UserError(
                f"Cannot build {class_name.__name__}: {error}\n"
                "Its arguments are given as +model.args.NAME=VALUE."
            ) from error

    def start(self, plan: Plan) -> None:
        super().start(plan)
        network: Any = self.network
        if type(network) is GCN and not plan.sampling:  # it sees one graph, unchanged
            for conv in network.convs:
                conv.cached = True  # else it normalises the edges, and waits for a GPU, each step

    def inputs(self) -> tuple[Any, ...]:
        messages = 8 * self.hidden * self.data.adjacency.nnz
        require_memory(messages, "A message for every edge at once (try trainer=minibatch)")
        key = type(self.network), self.feature_scaling, self.device
        x, graph = self.data.prepared(
            key, lambda: (self._features(), self._graph_arguments(self.data.adjacency))
        )
        return x if self.node_vectors is None else self.node_vectors.weight, graph

    def sampled_inputs(self, batch: Neighbourhood) -> tuple[Any, ...]:
        if self.node_vectors is None:
            rows = densify(scaled_features(self.data, self.feature_scaling)[batch.nodes])
            x = upload(rows, self.device)
        else:
            x = self.node_vectors(upload(batch.nodes, self.device))
        return x, self._graph_arguments(batch.incoming.T)

    def forward(self, x: Tensor, graph: dict[str, Tensor]) -> Tensor:
        logits = self.network(x, **graph)
        if logits.shape != (len(x), self.data.classes or logits.shape[-1]):
            raise UserError(
                f"{type(self.network).__name__} returns shape {list(logits.shape)}, but this "
                f"needs a row a node and a column a class: {[len(x), self.data.classes]}."
            )
        return logits

    def _features(self) -> Tensor | None:
        if self.data.features is None:
            return None
        features = densify(scaled_features(self.data, self.feature_scaling))
        return upload(features, self.device)

    def _graph_arguments(self, adjacency: Any) -> dict[str, Tensor]:
        accepted = inspect.signature(self.network.forward).parameters
        edges = adjacency.tocoo()
        arguments = {"edge_index": np.stack(edges.coords).astype(np.int64)}
        if (edges.data != 1).any():
            if "edge_weight" in accepted and getattr(self.network, "supports_edge_weight", True):
                arguments["edge_weight"] = edges.data
            else:
                note = f"{type(self.network).__name__} takes no edge weights: ignoring them."
                self.data.prepared(note, lambda: log.warning(note))  # once, not for each batch
        return {
            name: upload(array, self.device)
            for name, array in arguments.items()
            if name in accepted
        }
