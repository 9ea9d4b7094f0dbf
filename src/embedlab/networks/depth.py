"""How many hops a network's messages travel, and the fan-out that a sample then needs."""

from contextlib import ExitStack, suppress

import numpy as np
import torch
from scipy.sparse import csr_array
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

_PATH = 130  # nodes


def hops_of(runner: NodeRunner, device: torch.device) -> int | None:
    """Measured by how far a NaN spreads along a path. None if the network cannot run on one.

    If it spreads nowhere, or to a node without edges too, calls of `propagate` are counted.
    """
    calls: list[None] = []
    try:
        with ExitStack() as stack:
            for context in (private_generators(), logged.collecting(), torch.no_grad()):
                stack.enter_context(context)
            stack.callback(runner.clear_caches)
            stack.callback(runner.train, runner.training)
            for layer in runner.modules():
                if isinstance(layer, MessagePassing):
                    hook = layer.register_propagate_forward_pre_hook(lambda *_: calls.append(None))
                    stack.enter_context(hook)
            args, kwargs = runner.arguments(_path(runner, device))
            runner.clear_caches()
            output = runner.eval().network(*args, **kwargs)
    except Exception:  # any true error recurs in training
        return None
    with suppress(Exception):  # the same, for an output of the wrong form
        output = output[0] if isinstance(output, tuple) else output
        reached = output.reshape(_PATH, -1).isnan().any(1).nonzero().flatten().tolist()
        if 0 < max(reached) < _PATH - 1:
            return max(reached)
    return len(calls)


def _path(runner: NodeRunner, device: torch.device) -> Data:
    """Its first node's features are NaN, and its last node has no edges."""
    inputs, steps = runner.inputs, np.arange(_PATH - 2)
    edge_index = np.hstack([np.stack([steps, steps + 1]), np.stack([steps + 1, steps])])
    nodes, edges = np.arange(_PATH) % inputs.graph.size, np.zeros(edge_index.shape[1], np.int64)
    data = runner.with_features(inputs.part(nodes, edges, edge_index, device, is_sample=True))
    features = inputs.features_of(nodes)
    if isinstance(features, csr_array):
        marked = features + csr_array(([np.nan], ([0], [0])), features.shape, dtype=np.float32)
        data.x = feature_tensor(marked, device, keep_sparse=False)
    else:
        data.x[0] = torch.nan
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
