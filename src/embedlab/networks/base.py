"""A plain network and a task's split, joined into a model that the trainer can fit."""

from abc import abstractmethod
from collections.abc import Container
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from embedlab import distributed
from embedlab.console import log
from embedlab.contracts import logged
from embedlab.contracts.model import Batches, GradientModel, Tensors
from embedlab.contracts.task import NetworkSplit
from embedlab.networks.runner import Rows, Runner

NODE_VECTORS = "node_vectors.learned"  # their name among a run's weights
_PREFIX = "runner.network."


class NetworkModel(GradientModel):
    can_autocast = can_resume_within_epoch = True
    decays: dict[str, float]

    def __init__(self, split: NetworkSplit, runner: Runner) -> None:
        super().__init__(runner.recipe.training.lr, weight_decay=0)
        self.split, self.recipe, self.runner = split, runner.recipe, runner

    @property
    def network(self) -> nn.Module:
        return self.runner.network

    @abstractmethod
    def load(self, rows: Tensor | None, target: Any, /) -> Batches:
        """The split's Loader."""

    def batches(self, epoch: int) -> Batches:
        return self.split.batches(self.load, self.device)

    def loss(self, data: Data, rows: Rows, target: Any) -> Tensor:
        output, terms = self.runner(data, rows)
        if output.ndim == 3:  # several samples of a random network
            loss = sum(self.task_loss(sample, target) for sample in output) / len(output)
        else:
            loss = self.task_loss(output, target)
        logged.log(**terms)
        return sum(terms.values(), loss)  # type: ignore[return-value]

    def task_loss(self, output: Tensor, target: Any) -> Tensor:
        return self.split.loss(output, target)

    def logits(self, nodes: Tensor | None = None) -> Tensor:
        parts = [self.runner(data, rows)[0] for data, rows, _ in self.load(nodes, None).items]
        if nodes is not None:
            parts = distributed.joined(parts, self.device)
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def decay(self, parameter_name: str) -> float:
        return self.decays.get(parameter_name.removeprefix(_PREFIX), self.decays[""])

    def notes(self) -> list[str]:
        return self.runner.accelerator.report.lines() if self.runner.accelerator else []

    def details(self) -> dict[str, Any]:
        return {"sizes": self.runner.sizes}

    def saved_weights(self) -> Tensors:
        """The network's own state dict, so that it loads into the user's class as it is."""
        vectors = self.runner.node_vectors
        extra = {} if vectors is None else {NODE_VECTORS: vectors.detach()}
        return self.network.state_dict() | extra

    def restore(self, weights: Tensors) -> None:
        self.network.load_state_dict({k: w for k, w in weights.items() if k != NODE_VECTORS})
        if self.runner.node_vectors is not None:
            self.runner.node_vectors.data = weights[NODE_VECTORS]

    def initialize_from(self, weights: Tensors) -> None:
        """An output layer of another width, for other classes, keeps its fresh weights."""
        own, outputs = self.saved_weights(), self.runner.sizes["out_channels"]
        if differing := own.keys() ^ weights.keys():
            raise KeyError(f"only one of the two models has {min(differing)}")
        for name, tensor in own.items():
            ours, theirs = list(tensor.shape), list(weights[name].shape)
            new_sizes = {size for size, old in zip_longest(ours, theirs) if size != old}
            if not new_sizes:
                tensor.copy_(weights[name])
            elif new_sizes == {outputs}:
                log.warning(f"init: {name} has another number of outputs, so it starts afresh")
            else:
                raise KeyError(f"{name} is {theirs} there, and {ours} here")

    def expect_other_graphs(self) -> None:
        """On a GPU, making each new graph's matrices would cost a wait, and more than it saves."""
        if self.device.type != "cpu":
            self.runner.accelerator = None

    def weights_and_activations(self, nodes: int) -> int:
        weights = [p for p in self.network.parameters() if not nn.parameter.is_lazy(p)]
        widths = sum(min(p.shape[-2:]) for p in weights if p.ndim > 1)
        return sum(p.numel() for p in weights) + nodes * widths

    def say_what_is_ignored(self, given: Container[str]) -> None:
        arguments, name = self.runner.arguments, self.recipe.name
        for key, what in (("edge_weight", "weights"), ("edge_attr", "features")):
            is_taken = arguments.uses(key) or (key == "edge_weight" and arguments.matrices)
            # PyG's built-in models all have both arguments, and say which of them they use.
            is_used = is_taken and getattr(self.network, f"supports_{key}", True)
            if key in given and not is_used:
                log.warning(f"Edge {what} are ignored: {name} takes no {key}")
