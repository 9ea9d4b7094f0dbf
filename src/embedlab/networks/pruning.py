"""Finding out, on a spare copy of a network, whether it can do with a part of the graph."""

import random
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

from embedlab.accelerate import graphs
from embedlab.accelerate.context import NotCovered
from embedlab.accelerate.pruning import Reach, agree, within_reach
from embedlab.contracts import logged
from embedlab.contracts.model import Tensors
from embedlab.networks.inputs import GraphInputs
from embedlab.networks.runner import NodeRunner, Rows
from embedlab.process import private_generators, seed_generators


def may_help(runner: NodeRunner, nodes: Tensor) -> bool:
    """False if most of the graph is plainly within reach, which spares the trial."""
    has_layers = any(isinstance(module, MessagePassing) for module in runner.modules())
    return _reach(runner.inputs, nodes, runner.hops or int(has_layers)) is not None


def _reach(inputs: GraphInputs, nodes: Tensor, hops: int) -> Reach | None:
    edge_index = inputs.structure.edge_index.numpy()
    return within_reach(edge_index, inputs.graph.size, nodes.cpu().numpy(), hops)


def pruned(build: Callable[[], NodeRunner], nodes: Tensor, is_training: bool) -> Data | None:
    """The part of the graph within reach of `nodes`, which come first in it.

    None unless the network gives the same on it as on the whole graph.
    """
    device = nodes.device
    with (
        private_generators(*[device] if device.type == "cuda" else []),
        torch.set_grad_enabled(is_training),
        torch.autocast(device.type, enabled=False),
    ):
        seed_generators(0)
        try:
            return _part_that_agrees(_shaken(build()).train(is_training).to(device), nodes)
        except Exception:  # it cannot run on a part; any true error recurs on the plain path
            return None


def _part_that_agrees(spare: NodeRunner, nodes: Tensor) -> Data | None:
    """One copy runs on both, so that a network which remembers its first graph is found out."""
    inputs = spare.inputs
    expected = _trial(spare, inputs.whole(nodes.device), nodes)
    counters = _counters(spare.network)
    reach = _reach(inputs, nodes, spare.hops)
    if reach is None:
        return None
    part = _subgraph(inputs, reach, nodes.device)
    agrees = agree(expected, _trial(spare, part, slice(len(nodes))))
    if not spare.training:  # a count of training steps may change evaluation too
        with logged.collecting():
            spare.train()(part)
    return part if agrees and _counters(spare.network) == counters else None


def _shaken(spare: NodeRunner) -> NodeRunner:
    """With noise on its weights, since a gate that starts at zero would hide a branch."""
    for parameter in spare.parameters():
        fan_in = parameter.shape[-1] if parameter.ndim else 1
        parameter.data += 0.1 * torch.randn_like(parameter) / fan_in**0.5
    spare.masks.is_random = False
    return spare


def _trial(spare: NodeRunner, data: Data, rows: Rows) -> Tensors:
    """All that the trainer would use of one call."""
    device = data.edge_index.device
    seed_generators(0, device=device)
    unused = _next_random_numbers(device)
    seed_generators(0, device=device)
    with logged.collecting() as values:
        output, terms = spare(data, rows)
    if _next_random_numbers(device) != unused:  # our dropout is off
        raise NotCovered("it draws random numbers, which may decide its depth")
    if terms or values:  # before training, a mean over all nodes can match that over a part
        raise NotCovered("its loss terms or logged values may span all nodes")
    found = {"output": output}
    found |= {name: buffer.clone() for name, buffer in spare.named_buffers()}
    if spare.training:
        spare.zero_grad()
        output.sin().sum().backward()
        found |= {name: p.grad for name, p in spare.named_parameters() if p.grad is not None}
    return found


def _next_random_numbers(device: torch.device) -> tuple[float, ...]:
    by_torch = torch.rand(()).item(), torch.rand((), device=device).item()
    return *by_torch, random.random(), np.random.random()  # noqa: NPY002 (the global one)


def _counters(network: nn.Module) -> list[float]:
    """Its plain numbers. One that counts its calls may change what the network does later."""
    values = (value for module in network.modules() for value in vars(module).values())
    return [value for value in values if isinstance(value, int | float)]


def _subgraph(inputs: GraphInputs, reach: Reach, device: torch.device) -> Data:
    """Fast layers are told where it comes from, so that they normalise by the whole's degrees."""
    whole = inputs.whole(device)
    part = inputs.part(reach.nodes, reach.edges, reach.edge_index, device, is_sample=False)
    # A layer may be given the edge weights, or not.
    for all_weights, weights in ((whole.get("edge_weight"), part.get("edge_weight")), (None, None)):
        parent = graphs.prepared(whole.edge_index, all_weights)
        origin = graphs.Subgraph(parent, inputs.graph.size, reach)
        graphs.register(part.edge_index, weights, origin)
    return part
