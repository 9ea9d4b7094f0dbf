"""A plain network on one graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

from embedlab.console import count
from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Batches, Plan
from embedlab.contracts.results import Arrays
from embedlab.contracts.task import Batch, NetworkSplit, PairSplit
from embedlab.errors import UserError
from embedlab.limits import TooLargeForFullBatch, shortage
from embedlab.networks.base import NetworkModel
from embedlab.networks.decay import decays
from embedlab.networks.dense_inputs import makes_x_dense, settle_node_vectors
from embedlab.networks.depth import MOST_HOPS, depth_of
from embedlab.networks.hidden import hidden_vectors
from embedlab.networks.pruning import may_help, pruned
from embedlab.networks.recipe import Recipe
from embedlab.networks.runner import NodeRunner

if TYPE_CHECKING:
    from embedlab.networks.minibatch import MiniBatches


class NodeModel(NetworkModel):
    can_stack = True
    runner: NodeRunner

    def __init__(self, split: NetworkSplit, recipe: Recipe, accelerate: bool) -> None:
        recipe, graph = settle_node_vectors(recipe, split), split.train
        super().__init__(split, NodeRunner.ready(recipe, split, accelerate))
        self.accelerate, self.inputs = accelerate, self.runner.inputs
        self.can_sample = graph.nodes is not None or isinstance(split, PairSplit)
        labels = None if graph.nodes is None else len(graph.nodes)
        featureless = graph.size if graph.features is None else None
        self.decays = decays(self.network, recipe.training, labels, featureless)
        self.footprint = self._footprint()
        self.minibatches: MiniBatches | None = None
        self._outputs: list[Tensor] | None = None
        self.say_what_is_ignored(self.inputs.attributes)

    def start(self, plan: Plan) -> None:
        super().start(plan)
        if plan.sampling:
            from embedlab.networks.minibatch import MiniBatches  # which imports numba

            self.minibatches = MiniBatches(self.runner, plan.sampling, self.device)
        elif problem := self._full_batch_shortage():
            depth = depth_of(self.runner, self.device)
            if self.can_sample and depth is not None and depth.hops <= MOST_HOPS:
                raise TooLargeForFullBatch(f"{problem}\nTrain on mini-batches: trainer=minibatch.")
            raise UserError(f"{problem}\nUse a smaller network.")

    def batches(self, epoch: int) -> Batches:
        if self.minibatches and isinstance(self.split, PairSplit):
            return self.minibatches.loader(self.inputs).links(self.split.training_edges())
        return super().batches(epoch)

    def task_loss(self, output: Tensor, target: Any) -> Tensor:
        if not self.minibatches or not isinstance(self.split, PairSplit):
            return super().task_loss(output, target)
        first, second = embedding(target.ends, output)
        return self.split.pair_loss((first * second).sum(1), target.is_edge)

    def logits(self, nodes: Tensor | None = None) -> Tensor:
        if self.minibatches and nodes is None:
            return self._all_outputs(self.minibatches)[0]
        return super().logits(nodes)

    def load(self, nodes: Tensor | None, target: Any) -> Batches:
        if self.minibatches:
            return self.minibatches.loader(self.inputs)(nodes, target)
        if self.inputs is not self.runner.inputs:  # see `showing`
            return Batches([Batch(self.inputs.whole(self.device), nodes, target)], 1)
        if nodes is not None and self.accelerate and (part := self._pruned(nodes)) is not None:
            return Batches([Batch(part, slice(len(nodes)), target)], 1)
        return Batches([Batch(self.inputs.whole(self.device), nodes, target)], 1)

    def embeddings(self) -> Tensor:
        if self.minibatches:
            return self._all_outputs(self.minibatches)[-1]
        if self.split.out_channels is None:
            return self.logits()
        return hidden_vectors(self.runner, self.inputs.whole(self.device)).float()

    def train(self, mode: bool = True) -> Self:
        self._outputs = None  # the weights have changed, or are about to
        return super().train(mode)

    def samples_only_in_validation(self) -> bool:
        is_exact = self.minibatches is not None and self.minibatches.is_exact
        return is_exact and not isinstance(self.split, PairSplit)

    def score_on_samples(self) -> bool:
        if not self.minibatches or self.minibatches.sampling.scoring != "auto":
            return False
        self.minibatches.is_exact, self._outputs = False, None
        return True

    def details(self) -> dict[str, Any]:
        scoring = {"scoring": self.minibatches.method} if self.minibatches else {}
        return super().details() | scoring

    @contextmanager
    def showing(self, graph: TrainingGraph) -> Iterator[None]:
        if self.recipe.takes_num_nodes:
            raise UserError(f"{self.recipe.name} takes num_nodes, so it cannot meet new nodes.")
        self.runner.clear_caches(for_good=True)
        self.inputs = self.runner.inputs_of(graph, self.runner.inputs.scaler)
        self._outputs = None
        try:
            yield
        finally:
            self.inputs, self._outputs = self.runner.inputs, None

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

    def _all_outputs(self, minibatches: "MiniBatches") -> list[Tensor]:
        """Computed once for both `logits` and `embeddings`."""
        if self._outputs is None:
            self._outputs = minibatches.outputs(self.inputs, self._values_in_one_call)
        return self._outputs

    def _full_batch_shortage(self) -> str | None:
        return shortage(16 * self._values_in_one_call(), "Full-batch training", self.device)

    def _values_in_one_call(self) -> int:
        """The footprint, and a message for each edge unless the layers are accelerated."""
        fast = self.runner.accelerator
        if fast and not any(why_not for _, why_not in fast.report.layers.values()):
            return self._footprint()
        layers = max(1, sum(isinstance(m, MessagePassing) for m in self.network.modules()))
        messages = self.weights_and_activations(self.inputs.graph.adjacency.nnz) // (2 * layers)
        return self._footprint() + messages

    def _footprint(self) -> int:
        graph = self.inputs.graph
        features = graph.features if self.inputs.is_large else self.inputs.features
        stored = graph.adjacency.nnz + (0 if features is None else features.size)
        if isinstance(features, csr_array) and self.accelerate:
            trial = partial(makes_x_dense, self.recipe, self.split)
            if graph.prepared((self.recipe, "dense"), trial):
                stored += graph.size * features.shape[1]
        return stored + self.weights_and_activations(graph.size)
