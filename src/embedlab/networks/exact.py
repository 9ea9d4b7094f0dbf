"""Every node's output and hidden vector from all of its neighbours, after training on samples."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.sampler import NodeSamplerInput

from embedlab.accelerate.layerwise import NotLayerwise, layerwise
from embedlab.accelerate.partial_graphs import Degrees
from embedlab.accelerate.pruning import agree
from embedlab.accelerate.sampler import NeighborSampler, with_key
from embedlab.kernels.incoming import Incoming
from embedlab.networks.features import reading_in_order
from embedlab.networks.hidden import output_and_hidden
from embedlab.networks.runner import NodeRunner
from embedlab.networks.sampled_graph import SampledGraph

CHUNK = 2**14  # nodes
_TRIAL_SEEDS, _TRIAL_FANOUT = 32, [4, 4]


def outputs(runner: NodeRunner, data: Data) -> list[Tensor]:
    """The output, and then the hidden vectors unless the output is itself the embedding."""
    if runner.out_channels is None:
        return [runner(data)[0]]
    return [part.float() for part in output_and_hidden(runner, data)]


def by_layers(runner: NodeRunner, graph: SampledGraph, device: torch.device) -> list[Tensor] | None:
    """None if the network does not allow it."""
    if not _agrees_on_a_sample(runner, graph, device):
        return None
    degrees = graph.weighting(False)[1].total
    with reading_in_order(graph.inputs.graph.features) as release:

        def chunk(rows: slice) -> Data:
            data = graph.chunk(np.arange(rows.start, rows.stop), degrees[rows], device)
            release()
            return data

        try:
            return layerwise(
                partial(outputs, runner), chunk, graph.incoming, graph.weighting, CHUNK
            )
        except NotLayerwise:
            return None


def _agrees_on_a_sample(runner: NodeRunner, graph: SampledGraph, device: torch.device) -> bool:
    """Whether, on a small graph, three chunks give what one call does.

    They do not if the network reads the edges outside an accelerated layer, or pools its nodes.
    """
    if runner.accelerator is None or graph.inputs.matrices or graph.is_reversed:
        return False
    linked = np.flatnonzero(np.diff(graph.incoming.offsets))
    seeds = np.unique(np.random.default_rng(0).choice(linked, _TRIAL_SEEDS))
    sampler = with_key(NeighborSampler(graph.incoming, _TRIAL_FANOUT), 0)
    sampled = sampler.sample_from_nodes(NodeSamplerInput(None, torch.from_numpy(seeds)))
    nodes, edges = sampled.node.numpy(), sampled.edge.numpy()
    edge_index = np.stack([sampled.row.numpy(), sampled.col.numpy()])
    small = Incoming.of(edge_index[0], edge_index[1], len(nodes))

    def weighting(is_weighted: bool) -> tuple[np.ndarray | None, Degrees]:
        weights = graph.weights[edges] if is_weighted and graph.weights is not None else None
        return weights, Degrees.of(small, weights, is_symmetric=False)

    def chunk(rows: slice) -> Data:
        return graph.chunk(nodes[rows], weighting(False)[1].total[rows], device)

    run, whole = partial(outputs, runner), graph.inputs.part(nodes, edges, edge_index, device, True)
    with torch.autocast(device.type, enabled=False):
        expected = [part.cpu() for part in run(whole)]
        try:
            found = layerwise(run, chunk, small, weighting, len(nodes) // 3 + 1)
        except Exception:  # it cannot run without edges
            return False
    return agree(*({str(at): t for at, t in enumerate(parts)} for parts in (expected, found)))
