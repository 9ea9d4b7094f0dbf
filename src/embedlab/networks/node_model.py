"""A plain network on one graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data

from embedlab.console import count
from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Batches, Plan
from embedlab.contracts.results import Arrays
from embedlab.contracts.task import Batch, NetworkSplit
from embedlab.errors import UserError
from embedlab.limits import require_memory
from embedlab.networks.base import NetworkModel
from embedlab.networks.decay import decays
from embedlab.networks.dense_inputs import makes_x_dense, settle_node_vectors
from embedlab.networks.hidden import hidden_vectors
from embedlab.networks.loaders import NeighbourLoader
from embedlab.networks.pruning import may_help, pruned
from embedlab.networks.recipe import Recipe
from embedlab.networks.runner import NodeRunner


class NodeModel(NetworkModel):
    can_stack = True
    runner: NodeRunner

    def __init__(self, split: NetworkSplit, recipe: Recipe, accelerate: bool) -> None:
        recipe, graph = settle_node_vectors(recipe, split), split.train
        super().__init__(split, NodeRunner.ready(recipe, split, accelerate))
        self.accelerate, self.inputs = accelerate, self.runner.inputs
        self.can_sample = graph.nodes is not None
        labels = None if graph.nodes is None else len(graph.nodes)
        featureless = graph.size if graph.features is None else None
        self.decays = decays(self.network, recipe.training, labels, featureless)
        self.footprint = self._footprint()
        self.neighbours: NeighbourLoader | None = None
        self.say_what_is_ignored(self.inputs.structure)

    def start(self, plan: Plan) -> None:
        super().start(plan)
        if plan.sampling:
            self.neighbours = NeighbourLoader(self.inputs, plan.sampling, self.device)
            if self.split.train.features is not None:  # an identity matrix must stay sparse
                self.expect_other_graphs()
        else:
            assert self.footprint is not None
            require_memory(16 * self.footprint, "This network on the whole graph")

    def load(self, nodes: Tensor | None, target: Any) -> Batches:
        if self.inputs is not self.runner.inputs:  # see `showing`
            return Batches([Batch(self.inputs.whole(self.device), nodes, target)], 1)
        if self.neighbours is not None:
            return self.neighbours(nodes, target)
        if nodes is not None and self.accelerate and (part := self._pruned(nodes)) is not None:
            return Batches([Batch(part, slice(len(nodes)), target)], 1)
        return Batches([Batch(self.inputs.whole(self.device), nodes, target)], 1)

    def embeddings(self) -> Tensor:
        if self.split.out_channels is None:
            return self.logits()
        parts = []
        for data, rows, _ in self.load(None, None).items:
            vectors = hidden_vectors(self.runner, data).float()
            parts.append(vectors if rows is None else vectors[rows].clone())
        return torch.cat(parts)

    @contextmanager
    def showing(self, graph: TrainingGraph) -> Iterator[None]:
        if self.recipe.takes_num_nodes:
            raise UserError(f"{self.recipe.name} takes num_nodes, so it cannot meet new nodes.")
        self.runner.clear_caches(for_good=True)
        self.inputs = self.runner.inputs_of(graph, self.runner.inputs.scaler)
        try:
            yield
        finally:
            self.inputs = self.runner.inputs

    def preprocessing(self) -> Arrays:
        return self.inputs.scaler.to_arrays("x") if self.inputs.scaler else {}

    def can_replay(self, device: torch.device) -> bool:
        """Only our own networks and losses are known to do the same work in every step."""
        owners = self.split, getattr(self.split, "task", self.split)
        is_our_loss = all(type(owner).__module__.startswith("embedlab.") for owner in owners)
        if device.type == "cpu" and list(self.network.buffers()):
            return False  # our batch norm does some of its sums in numpy, which a tape would miss
        return self.accelerate and self.recipe.is_ours and is_our_loss

    def _pruned(self, nodes: Tensor) -> Data | None:
        """Worked out once for all the seeds of a split. `nodes` is kept, to keep its id taken."""

        def prune() -> tuple[Data | None, Tensor]:
            if not may_help(self.runner, nodes):
                return None, nodes
            build = partial(NodeRunner.ready, self.recipe, self.split, self.accelerate)
            return pruned(build, nodes.to(self.device), self.training), nodes

        part, _ = self.split.train.prepared((self.recipe, id(nodes), self.training), prune)
        if part is not None and self.training and self.runner.accelerator:
            within = f"pruning to the {count(part.num_nodes, 'node')} within reach"
            self.runner.accelerator.report.fast[within] = None
        return part

    def _footprint(self) -> int:
        features, graph = self.inputs.features, self.split.train
        stored = graph.adjacency.nnz + (0 if features is None else features.size)
        if isinstance(features, csr_array) and self.accelerate:
            trial = partial(makes_x_dense, self.recipe, self.split)
            if graph.prepared((self.recipe, "dense"), trial):
                stored += graph.size * features.shape[1]
        return stored + self.weights_and_activations(graph.size)
