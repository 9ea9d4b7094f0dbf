"""Building a plain network, and calling it on a batch."""

from abc import ABC, abstractmethod
from contextlib import nullcontext
from copy import copy
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from embedlab.accelerate.dropout import Masks
from embedlab.accelerate.graphs import most_hops
from embedlab.accelerate.swap import Accelerator
from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Tensors
from embedlab.contracts.task import NetworkSplit
from embedlab.errors import UserError
from embedlab.limits import require_memory
from embedlab.networks.arguments import Arguments
from embedlab.networks.features import Scaler
from embedlab.networks.inputs import GraphInputs
from embedlab.networks.recipe import Recipe

Rows = Tensor | slice | None

_LARGEST_EXAMPLE = 2**14  # nodes


class Runner(nn.Module, ABC):
    """A network, with the learned vectors that stand in for features if there are none."""

    row = "node"

    def __init__(
        self,
        recipe: Recipe,
        sizes: dict[str, int],
        out_channels: int | None,
        accelerate: bool,
        node_vectors: nn.Parameter | None = None,
    ) -> None:
        super().__init__()
        self.recipe, self.sizes, self.out_channels = recipe, sizes, out_channels
        self.node_vectors = node_vectors
        self.network = recipe.build(sizes)
        self.arguments = Arguments(self.network)
        self.masks = Masks()
        self.accelerator = Accelerator(self.network, self.masks) if accelerate else None
        self.hops = 0  # that messages took in the latest call
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise UserError(f"{recipe.name} has no parameter to learn.")

    @classmethod
    def ready(cls, *arguments: Any) -> Self:
        """With lazy sizes filled in, and its own dropout masks."""
        runner = cls(*arguments)
        if any(map(nn.parameter.is_lazy, (*runner.parameters(), *runner.buffers()))):
            runner.try_on_cpu()
        runner.masks.draw_key()
        return runner

    @abstractmethod
    def example(self) -> Data:
        """Something to run on, on the CPU."""

    def rows_of(self, data: Data) -> int:
        return data.num_nodes

    def gains_from_operators(self, data: Data) -> bool:
        return True

    def with_features(self, data: Data) -> Data:
        if self.node_vectors is None or "x" in data:
            return data
        data = copy(data)
        data.x = self.node_vectors.index_select(0, data.n_id)
        return data

    def forward(self, data: Data, rows: Rows = None) -> tuple[Tensor, Tensors]:
        """Those rows of the output, and any further loss terms."""
        args, kwargs = self.arguments(self.with_features(data))
        fast: Any = nullcontext()
        if self.accelerator:
            fast = self.accelerator.running(args, kwargs, operators=self.gains_from_operators(data))
        with fast as call:
            result: Any = self.network(*args, **kwargs)
        self.hops = call.hops if call else 0
        if call and self.hops > most_hops(data.edge_index):
            raise UserError(
                f"{self.recipe.name} has grown deeper since its graph was pruned to the nodes "
                "within reach. Train it with trainer.accelerate=false."
            )
        output, terms = result if isinstance(result, tuple) and len(result) == 2 else (result, {})
        if not isinstance(output, Tensor) or not isinstance(terms, dict):
            raise UserError(
                f"{self.recipe.name}.forward must return its output, or "
                "(output, {'name': loss_term})."
            )
        if output.ndim < 2 and self.out_channels == 1:
            output = output.reshape(-1, 1)
        elif output.ndim == 1 and self.rows_of(data) == 1:  # one graph, squeezed
            output = output[None]
        output = self.checked(output.float(), data)
        if self.out_channels is None and not self.recipe.is_ours:
            output = _without_log_softmax(output)
        if isinstance(rows, Tensor):
            return output.index_select(-2, rows), terms
        return output if rows is None else output[..., rows, :], terms

    def checked(self, output: Tensor, data: Data) -> Tensor:
        rows = self.rows_of(data)
        is_table = output.ndim == 2 or (output.ndim == 3 and self.training)  # or several samples
        if is_table and output.shape[-2] == rows and self.out_channels in (None, output.shape[-1]):
            return output
        raise UserError(
            f"{self.recipe.name} returns shape {list(output.shape)}, but this task needs a row for "
            f"each {self.row} and out_channels columns: {[rows, self.sizes['out_channels']]}."
        )

    def try_on_cpu(self) -> Tensor:
        """The output before training. It fills in any lazy sizes."""
        with torch.no_grad():
            output, _ = self.eval()(self.example())
        self.train()
        self.clear_caches()  # which hold this graph, on the CPU
        return output

    def clear_caches(self, for_good: bool = False) -> None:
        """A layer with cached=True keeps to the first graph that it is given."""
        for layer in self.network.modules():
            for name in vars(layer).keys() & {"_cached_edge_index", "_cached_adj_t", "_cached_x"}:
                setattr(layer, name, None)
            if for_good and getattr(layer, "cached", False) is True:
                layer.cached = False  # type: ignore[assignment]


class NodeRunner(Runner):
    """On one graph."""

    def __init__(self, recipe: Recipe, split: NetworkSplit, accelerate: bool) -> None:
        graph, vectors = split.train, None
        sizes = recipe.sizes(graph, split.out_channels)
        if graph.features is None and recipe.training.node_vectors:
            require_memory(16 * graph.size * sizes["in_channels"], "A vector for each node")
            vectors = nn.Parameter(torch.empty(graph.size, sizes["in_channels"]))
            nn.init.xavier_uniform_(vectors)
        super().__init__(recipe, sizes, split.out_channels, accelerate, vectors)
        self.inputs = self.inputs_of(graph, graph.fitted and Scaler.from_arrays(graph.fitted, "x"))
        self.arguments.match(self.inputs.names())

    def inputs_of(self, graph: TrainingGraph, scaler: Scaler | None) -> GraphInputs:
        training, keep_sparse = self.recipe.training, self.accelerator is not None
        form = not training.node_vectors, self.arguments.matrices, keep_sparse
        scaling = scaler or training.feature_scaling
        return graph.prepared(
            (training.feature_scaling, form), lambda: GraphInputs(graph, scaling, *form)
        )

    def example(self) -> Data:
        cpu = torch.device("cpu")
        if self.inputs.graph.size <= _LARGEST_EXAMPLE or self.recipe.takes_num_nodes:
            return self.inputs.whole(cpu)
        edge_index = np.array([[0, 1], [1, 0]])
        return self.inputs.part(np.arange(2), np.zeros(2, int), edge_index, cpu, is_sample=True)


def _without_log_softmax(vectors: Tensor) -> Tensor:
    """Log-probabilities are all negative, so as embeddings they would give every pair a large dot
    product. Centring each row undoes the log_softmax, but for a constant."""
    is_log_softmax = (vectors.logsumexp(-1).abs() < 0.05).all()
    return torch.where(is_log_softmax, vectors - vectors.mean(-1, keepdim=True), vectors)
