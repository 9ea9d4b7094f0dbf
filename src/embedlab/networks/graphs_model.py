"""A plain network on a collection of graphs, a batch at a time."""

from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import global_mean_pool

from embedlab import distributed
from embedlab.accelerate.steps import Steps, shuffled
from embedlab.console import log, silenced
from embedlab.contracts.model import Batches, Plan
from embedlab.contracts.results import Arrays
from embedlab.contracts.task import Batch, NetworkSplit
from embedlab.errors import UserError
from embedlab.kernels.transfer import upload
from embedlab.networks.base import NetworkModel
from embedlab.networks.decay import decays
from embedlab.networks.graph_batches import GraphBatches
from embedlab.networks.hidden import hidden_vectors
from embedlab.networks.recipe import Recipe
from embedlab.networks.runner import Runner
from embedlab.process import private_generators

_BATCH_SIZE = 64
_SCORED_TOGETHER = 256
_LARGE_BATCH = 2**13  # nodes


class GraphsRunner(Runner):
    """An output with a row for each node is averaged over each graph."""

    row = "graph"

    def __init__(self, recipe: Recipe, split: NetworkSplit, accelerate: bool) -> None:
        graphs, scaling = split.train, recipe.training.feature_scaling

        def batches(keep_codes: bool) -> GraphBatches:
            key = "batches", scaling, keep_codes
            return graphs.prepared(key, lambda: GraphBatches(graphs, scaling, keep_codes))

        embeds = partial(_embeds, recipe, split)
        inputs = batches(scaling == "none" or graphs.prepared((recipe, "embeds"), embeds))
        sizes = inputs.sizes | {"out_channels": split.out_channels or 0}
        super().__init__(recipe, sizes, split.out_channels, accelerate)
        self.inputs = inputs
        self.arguments.match(self.inputs.names() | set(self.arguments.matrices))
        self.pools = False

    def batch(self, rows: np.ndarray, device: torch.device) -> Data:
        return self.inputs.batch(rows, self.arguments.matrices, device)

    def example(self) -> Data:
        return self.batch(np.arange(min(2, len(self.inputs.store))), torch.device("cpu"))

    def rows_of(self, data: Data) -> int:
        return data.num_graphs

    def gains_from_operators(self, data: Data) -> bool:
        """Watching each of torch's functions costs a small batch more than swapping a few saves."""
        return data.num_nodes >= _LARGE_BATCH

    def pooled(self, output: Tensor, data: Data) -> Tensor:
        if (
            output.ndim < 2
            or output.shape[-2] != data.num_nodes
            or data.num_nodes == data.num_graphs
        ):
            return output
        return global_mean_pool(output, data.batch, data.num_graphs)

    def checked(self, output: Tensor, data: Data) -> Tensor:
        pooled = self.pooled(output, data)
        self.pools |= pooled is not output
        return super().checked(pooled, data)


class GraphsModel(NetworkModel):
    runner: GraphsRunner
    takes_batch_size = True

    def __init__(self, split: NetworkSplit, recipe: Recipe, accelerate: bool) -> None:
        super().__init__(split, GraphsRunner.ready(recipe, split, accelerate))
        self.runner.clear_caches(for_good=True)
        self.decays = decays(self.network, recipe.training, labels=len(split.train.rows))
        self.batch_size, self.store = _BATCH_SIZE, split.train.store
        self.footprint = self.weights_and_activations(
            int(self.store.sizes.mean() * _SCORED_TOGETHER)
        )
        self._scored: dict[int, tuple[Tensor | None, list[Batch]]] = {}
        self.say_what_is_ignored(self.store.attributes)

    def start(self, plan: Plan) -> None:
        super().start(plan)
        self.batch_size = plan.batch_size or _BATCH_SIZE
        self.expect_other_graphs()

    def load(self, rows: Tensor | None, target: Any) -> Batches:
        """Training batches are shuffled and equally large. The others are cut once, and kept."""
        if target is None:
            if rows is None:
                return self._in_order(np.arange(len(self.store)))
            if id(rows) not in self._scored:
                self._scored[id(rows)] = rows, list(self._in_order(rows.numpy()).items)
            return Batches(kept := distributed.own(self._scored[id(rows)][1]), len(kept))
        if rows is None:
            raise UserError("A collection of graphs needs a task in which each has a target.")
        order, device = shuffled(len(rows), self.batch_size), self.device

        def batch(number: int, own: slice) -> Batch:
            picks = order[number][own]
            data = self.runner.batch(rows[picks].numpy(), device)
            return Batch(data, None, target[upload(picks, device)])

        return Steps(order, batch).as_batches()

    def embeddings(self) -> Tensor:
        batches = (batch.data for batch in self.load(None, None).items)
        pooled = [self.runner.pooled(hidden_vectors(self.runner, data), data) for data in batches]
        return torch.cat(pooled).float()

    def can_replay(self, device: torch.device) -> bool:
        return False

    def preprocessing(self) -> Arrays:
        return self.runner.inputs.fitted

    def notes(self) -> list[str]:
        averaged = f"{self.recipe.name} gives a row for each node, so each graph gets their mean"
        return [*[averaged] * self.runner.pools, *super().notes()]

    def _in_order(self, rows: np.ndarray) -> Batches:
        parts = np.array_split(rows, ceil(len(rows) / max(self.batch_size, _SCORED_TOGETHER)))
        batches = (Batch(self.runner.batch(part, self.device), None, None) for part in parts)
        return Batches(batches, len(parts))


def _embeds(recipe: Recipe, split: NetworkSplit) -> bool:
    """Whether the network looks categories up by itself, as OGB's AtomEncoder does."""
    given = (split.train.store.attributes.get(name) for name in ("x", "edge_attr"))
    if recipe.is_ours or not any(found and found.values.dtype.kind in "iu" for found in given):
        return False
    with private_generators(), silenced():
        sizes = GraphBatches(split.train, "none", keep_codes=True).sizes
        spare = recipe.build(sizes | {"out_channels": split.out_channels or 0})
    if embeds := any(isinstance(module, nn.Embedding) for module in spare.modules()):
        log.info(f"Features: whole numbers are kept as they are, as {recipe.name} has an Embedding")
    return embeds
