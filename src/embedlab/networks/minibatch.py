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
from embedlab.networks.depth import covering, depth_of
from embedlab.networks.inputs import GraphInputs
from embedlab.networks.loaders import NeighbourLoader
from embedlab.networks.runner import NodeRunner
from embedlab.networks.sampled_graph import SampledGraph

_ONE_CALL = "one call on the whole graph"


class MiniBatches:
    """Samples for training and validation, and the final outputs. `inputs` names the graph."""

    def __init__(self, runner: NodeRunner, sampling: Sampling, device: torch.device) -> None:
        recipe = runner.recipe
        runner.clear_caches(for_good=True)
        depth = depth_of(runner, device)
        if depth is None and recipe.takes_num_nodes:
            raise UserError(
                f"{recipe.name} takes num_nodes, and cannot run on a part of the graph. For "
                "trainer=minibatch, give its forward an argument n_id: the batch's node numbers."
            )
        if depth is None:
            log.warning(
                f"The depth of {recipe.name} could not be measured. Check that "
                f"trainer.sampling.fanout={sampling.fanout} has an entry for each of its hops"
            )
        elif depth.along and depth.against:
            log.warning(
                f"{recipe.name} passes messages both along and against the edges, but a sample has "
                "only those that lead to the batch's nodes. Expect less than from a full batch"
            )
        fanout = covering(sampling.fanout, depth.hops if depth else 0, recipe.name)
        self.is_reversed = depth is not None and depth.against > 0 and not depth.along
        self.runner, self.device = runner, device
        self.sampling = structs.replace(sampling, fanout=fanout)
        self.is_exact = sampling.scoring != "sampled"
        self.method: str | None = None  # of the latest scoring

    def loader(self, inputs: GraphInputs) -> NeighbourLoader:
        def make() -> NeighbourLoader:
            graph = SampledGraph(inputs, self.runner.arguments, self.is_reversed)
            return NeighbourLoader(graph, self.sampling, self.device)

        key = inputs, self.runner.recipe, repr(self.sampling), self.is_reversed, self.device
        return inputs.graph.prepared(key, make)

    def outputs(self, inputs: GraphInputs, values_in_one_call: Callable[[], int]) -> list[Tensor]:
        """Of `exact.outputs`, for every node. Only embeddings for links are sure to be on the
        device, where pairs are scored."""
        found = self._outputs(inputs, values_in_one_call)
        return found if self.runner.out_channels else [part.to(self.device) for part in found]

    def _outputs(self, inputs: GraphInputs, values_in_one_call: Callable[[], int]) -> list[Tensor]:
        runner, loader = self.runner, self.loader(inputs)
        if self.is_exact:
            is_large = inputs.graph.size > exact.CHUNK
            if is_large and (found := exact.by_layers(runner, loader.graph, self.device)):
                self.method = "exact, layer by layer"
                return found
            problem = limits.shortage(8 * values_in_one_call(), _ONE_CALL, self.device)
            if problem is None and (whole := self._in_one_call(inputs)):
                self.method = "exact, on the whole graph at once"
                return whole
            problem = problem or "the GPU has no room for the whole graph."
            reason = f"{runner.recipe.name} cannot be scored layer by layer, and {problem}"
            if self.sampling.scoring == "exact":
                raise UserError(f"{reason}\nTrain with trainer.sampling.scoring=auto.")
            log.warning(f"The final scores are from sampled neighbourhoods: {reason}")
        self.is_exact, self.method = False, "from sampled neighbourhoods"
        parts = [
            [part[rows].to("cpu", copy=True) for part in exact.outputs(runner, data)]
            for data, rows, _ in loader(None, None).items
        ]
        return [torch.cat(column) for column in zip(*parts, strict=True)]

    def _in_one_call(self, inputs: GraphInputs) -> list[Tensor] | None:
        try:
            return exact.outputs(self.runner, inputs.whole(self.device))
        except torch.OutOfMemoryError:
            return None
