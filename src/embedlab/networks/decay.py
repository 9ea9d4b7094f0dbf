"""Which weight decay each of a network's parameters gets."""

from torch import nn
from torch_geometric.nn import MessagePassing

from embedlab.console import log
from embedlab.networks.recipe import Training

# The papers chose these on Cora. Decay stands in for labels, so more labels need less of it.
_PAPER_DECAY, _PAPER_CONV_DECAY, _PAPER_LABELS = 5e-4, 0.01, 140
_DECAYED_ROWS = 1000


def decays(
    network: nn.Module, training: Training, labels: int | None, featureless_nodes: int | None = None
) -> dict[str, float]:
    """By parameter name. The name "" has the rate for parameters outside the network."""
    # Without features, each node has a row of weights, whose gradient shrinks as the graph grows.
    # A fixed decay would hold a large graph's rows at zero.
    for_rows = min(1, _DECAYED_ROWS / featureless_nodes) if featureless_nodes else 1
    for_labels = min(1, _PAPER_LABELS / labels) if labels else 1

    def settle(key: str, given: float | str, paper: float) -> float:
        if isinstance(given, str):
            decay = paper * min(for_rows, for_labels)
            log.info(f"model.{key}=auto is {decay:.2g} for this many labels and nodes")
            return decay
        if given and for_rows < 1:
            log.info(f"model.{key} is lowered to {given * for_rows:.2g}, as nodes have no features")
        return given * for_rows

    usual = settle("weight_decay", training.weight_decay, _PAPER_DECAY)
    found = {"": usual} | {name: usual for name, _ in network.named_parameters()}
    if training.conv_decay is not None:
        decay = settle("conv_decay", training.conv_decay, _PAPER_CONV_DECAY)
        for prefix, layer in network.named_modules():
            if isinstance(layer, MessagePassing):
                found |= {name: decay for name, _ in layer.named_parameters(prefix)}
    if training.decay_first_layer_only:
        first = {id(parameter) for parameter in _first_layer(network).parameters()}
        found |= {name: 0.0 for name, p in network.named_parameters() if id(p) not in first}
    return found


def _first_layer(network: nn.Module) -> nn.Module:
    """The first child with parameters, looking inside lists."""
    for child in network.children():
        if next(child.parameters(), None) is not None:
            return (
                _first_layer(child) if isinstance(child, nn.ModuleList | nn.Sequential) else child
            )
    return network
