"""A network's hidden vectors: what its last layer with weights is given."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

from embedlab.networks.runner import Runner


def hidden_vectors(runner: Runner, data: Data) -> Tensor:
    return output_and_hidden(runner, data)[1]


def output_and_hidden(runner: Runner, data: Data) -> tuple[Tensor, Tensor]:
    """Runs the network. One with a single such layer has no hidden vectors but its output."""
    data, latest = runner.with_features(data), None

    def keep(layer: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        nonlocal latest
        given = next(iter((*args, *kwargs.values())), None)
        if not isinstance(given, Tensor) or given is data.x or given.layout != torch.strided:
            return
        has_rows = given.ndim == 2 and len(given) in (data.num_nodes, runner.rows_of(data))
        if given.is_floating_point() and has_rows:
            latest = given

    layers = list(_layers_with_weights(runner.network))
    with ExitStack() as hooks:
        for layer in layers if len(layers) > 1 else ():
            hooks.enter_context(layer.register_forward_pre_hook(keep, with_kwargs=True))
        output, _ = runner(data)
    return output, output if latest is None else latest


def _layers_with_weights(module: nn.Module) -> Iterator[nn.Module]:
    is_conv = isinstance(module, MessagePassing)
    if any(parameter.ndim > 1 for parameter in module.parameters(recurse=is_conv)):
        yield module
    if not is_conv:
        for child in module.children():
            yield from _layers_with_weights(child)
