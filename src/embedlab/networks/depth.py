"""How many hops a network's messages travel, and the fan-out that a sample then needs."""

from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

from embedlab.console import log
from embedlab.contracts import logged
from embedlab.errors import UserError
from embedlab.networks.inputs import feature_tensor
from embedlab.networks.runner import NodeRunner
from embedlab.process import private_generators

MOST_HOPS = 4
"""Beyond this, a batch's neighbourhood is most of any graph."""

_RING = 260  # nodes. Edge i leads from node i to node i + 1, and node 0 is marked


class Depth(NamedTuple):
    """The hops that messages travel along the edges, and against them."""

    along: int
    against: int = 0

    @property
    def hops(self) -> int:
        return max(self)


def depth_of(runner: NodeRunner, device: torch.device) -> Depth | None:
    """Measured on a ring, by the nodes that a mark on one of them reaches. None if that fails.

    A NaN is the surest mark. But it reaches all nodes if the network pools them, and none if it
    ignores `x`. On a ring of equal nodes, the reached ones then differ from the furthest.
    """
    try:
        output, calls = _run(runner, _ring(runner, device, np.nan))
        if (found := _reach(output.isnan().any(1))) and found.hops:
            return found
        output, _ = _run(runner, _ring(runner, device, 10))
    except Exception:  # any true error recurs in training
        return None
    change = (output - output[_RING // 2]).abs().amax(1)
    found = _reach(~(change <= 1e-5 * output.abs().max()))
    if found and found.hops >= calls:
        return found
    if not calls:
        return None
    # A faint mark is lost in rounding, so each call of `propagate` counts as a hop.
    return Depth(0, calls) if found and found.against > found.along else Depth(calls)


def _reach(is_marked: Tensor) -> Depth | None:
    marked, half = is_marked.nonzero().flatten().tolist(), _RING // 2
    along = max((node for node in marked if node < half), default=0)
    against = max((_RING - node for node in marked if node > half), default=0)
    return Depth(along, against) if max(along, against) < half - 1 else None


def _run(runner: NodeRunner, data: Data) -> tuple[Tensor, int]:
    """The output, without acceleration, and how often `propagate` was called."""
    calls: list[None] = []
    with ExitStack() as stack, private_generators(), logged.collecting(), torch.no_grad():
        stack.callback(runner.clear_caches)
        stack.callback(runner.train, runner.training)
        for layer in runner.modules():
            if isinstance(layer, MessagePassing):
                hook = layer.register_propagate_forward_pre_hook(lambda *_: calls.append(None))
                stack.enter_context(hook)
        args, kwargs = runner.arguments(data)
        runner.clear_caches()
        output = runner.eval().network(*args, **kwargs)
    return (output[0] if isinstance(output, tuple) else output).reshape(_RING, -1), len(calls)


def _ring(runner: NodeRunner, device: torch.device, mark: float) -> Data:
    """Node 0, with `mark` added to its features, and then copies of node 1."""
    inputs, places = runner.inputs, np.arange(_RING)
    nodes, edge_index = places.clip(max=1), np.stack([places, np.roll(places, -1)])
    part = inputs.part(nodes, np.zeros_like(places), edge_index, device, is_sample=True)
    data, features = runner.with_features(part), inputs.features_of(nodes)
    if isinstance(features, csr_array):
        marked = features + csr_array(([mark], ([0], [0])), features.shape, dtype=np.float32)
        data.x = feature_tensor(marked, device, keep_sparse=False)
    else:
        data.x = data.x.detach()
        data.x[0] += mark
    return data


def covering(fanout: list[int], hops: int, name: str) -> list[int]:
    """With fewer entries than hops, the first layers would see no neighbours at all."""
    if hops <= len(fanout):
        return fanout
    if hops > MOST_HOPS:
        raise UserError(
            f"{name} passes messages over {hops} hops, and a sample that deep is most of the "
            f"graph. Use a network of at most {MOST_HOPS} hops, or leave out trainer=minibatch."
        )
    extended = fanout + fanout[-1:] * (hops - len(fanout))
    log.info(f"{name} has {hops} hops, so trainer.sampling.fanout is extended to {extended}")
    return extended
