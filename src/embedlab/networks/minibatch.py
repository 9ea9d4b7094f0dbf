"""What a network on one graph does under `trainer=minibatch`."""

from collections.abc import Callable

import torch
from msgspec import structs
from torch import Tensor

from embedlab import limits
from embedlab.console import log
from embedlab.contracts.model import Sampling
from embedlab.errors import UserError
from embedlab.networks import exact
from embedlab.networks.depth import covering, hops_of
from embedlab.networks.inputs import GraphInputs
from embedlab.networks.loaders import NeighbourLoader
from embedlab.networks.runner import NodeRunner
from embedlab.networks.sampled_graph import SampledGraph


class MiniBatches:
    """Samples for training and validation, and the final outputs. `inputs` names the graph."""

    def __init__(self, runner: NodeRunner, sampling: Sampling, device: torch.device) -> None:
        recipe = runner.recipe
        runner.clear_caches(for_good=True)
        hops = hops_of(runner, device)
        if hops is None and recipe.takes_num_nodes:
            raise UserError(
                f"{recipe.name} takes num_nodes, and cannot run on a part of the graph. For "
                "trainer=minibatch, give its forward an argument n_id: the batch's node numbers."
            )
        fanout = covering(sampling.fanout, hops or 0, recipe.name)
        self.runner, self.device = runner, device
        self.sampling = structs.replace(sampling, fanout=fanout)
        self.is_exact = sampling.scoring != "sampled"
        self.method: str | None = None  # of the latest scoring

    def loader(self, inputs: GraphInputs) -> NeighbourLoader:
        def make() -> NeighbourLoader:
            graph = SampledGraph(inputs, self.runner.arguments)
            return NeighbourLoader(graph, self.sampling, self.device)

        key = inputs, self.runner.recipe, repr(self.sampling), self.device
        return inputs.graph.prepared(key, make)

    def outputs(self, inputs: GraphInputs, values_in_one_call: Callable[[], int]) -> list[Tensor]:
        """Of `exact.outputs`, for every node."""
        runner, loader = self.runner, self.loader(inputs)
        if self.is_exact:
            is_large = inputs.graph.size > exact.CHUNK
            if is_large and (found := exact.by_layers(runner, loader.graph, self.device)):
                self.method = "exact, layer by layer"
                return [part.to(self.device) for part in found]
            problem = limits.shortage(8 * values_in_one_call(), "one call on the whole graph")
            if problem is None and (whole := self._in_one_call(inputs)):
                self.method = "exact, on the whole graph at once"
                return whole
            problem = problem or "the GPU has no room for the whole graph."
            reason = f"{runner.recipe.name} cannot be scored layer by layer, and {problem}"
            if self.sampling.scoring == "exact":
                raise UserError(f"{reason}\nGive trainer.sampling.scoring=sampled.")
            log.warning(f"The final scores are from sampled neighbourhoods: {reason}")
        self.is_exact, self.method = False, "from sampled neighbourhoods"
        parts = [
            [part[rows].clone() for part in exact.outputs(runner, data)]
            for data, rows, _ in loader(None, None).items
        ]
        return [torch.cat(column) for column in zip(*parts, strict=True)]

    def _in_one_call(self, inputs: GraphInputs) -> list[Tensor] | None:
        try:
            return exact.outputs(self.runner, inputs.whole(self.device))
        except torch.OutOfMemoryError:
            return None
