"""How to build a plain network, and the `model.` keys that are about training it."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal

from msgspec import Struct
from torch import nn

from embedlab.console import log
from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.values import Count, NonNegative, Positive
from embedlab.errors import UserError
from embedlab.limits import require_memory
from embedlab.networks.features import Scaling

# Each size, and the names under which constructors take it.
SIZES = {
    "in_channels": (
        *("in_channels", "in_features", "in_feats", "in_dim", "input_dim"),
        *("nfeat", "num_features", "num_node_features"),
    ),
    "out_channels": (
        *("out_channels", "out_features", "out_feats", "out_dim", "output_dim"),
        *("nclass", "num_classes", "n_classes"),
    ),
    "num_nodes": ("num_nodes",),
    "edge_dim": ("edge_dim",),
}
_PAPER_WIDTH, _USUAL_WIDTH = 16, 64


class Training(Struct, frozen=True, forbid_unknown_fields=True):
    """See configs/model/parts/network.yaml."""

    lr: Positive
    weight_decay: NonNegative | Literal["auto"]
    conv_decay: NonNegative | Literal["auto"] | None
    decay_first_layer_only: bool
    feature_scaling: Scaling
    edge_scaling: Literal["mean", "none"]
    node_vectors: Count | Literal["auto"] | None
    link_decoder: Literal["ncn"] | None


@contextmanager
def _fresh_sequentials() -> Iterator[None]:
    """PyG's Sequential generates its `forward`, sets that on its class, and keeps it in a module
    with a random name. Under the same seed, a later one with other layers would run it too."""
    from torch_geometric.nn import Sequential

    forward, before = Sequential.forward, set(sys.modules)
    try:
        yield
    finally:
        Sequential.forward = forward
        for name in sys.modules.keys() - before:
            if re.search(r"_[0-9a-f]{6}$", name) and hasattr(sys.modules[name], "forward"):
                del sys.modules[name]


@dataclass(frozen=True, eq=False)
class Recipe:
    network: Callable[..., nn.Module]
    """A class, or a function that returns a module."""

    arguments: Callable[[], dict[str, Any]]
    """Gives those from the config, with any modules among them made anew."""

    training: Training

    width: int | None
    """The size that the config gives the hidden layers, which an embedding then has too."""

    @property
    def name(self) -> str:
        return self.network.__name__

    @property
    def is_ours(self) -> bool:
        return self.network.__module__.startswith("embedlab.")

    @property
    def takes_num_nodes(self) -> bool:
        return "num_nodes" in signature(self.network).parameters

    def sizes(self, graph: TrainingGraph, out_channels: int | None) -> dict[str, int]:
        if graph.features is None:
            assert self.training.node_vectors != "auto"
            in_channels = self.training.node_vectors or graph.size
        else:
            in_channels = graph.features.shape[1]
        sizes = {
            "in_channels": in_channels,
            "out_channels": out_channels or self.width or _USUAL_WIDTH,
            "num_nodes": graph.size,
        }
        if graph.attributes is not None and "edge_attr" in graph.attributes:
            edge_attr = graph.attributes.edge_attr
            sizes["edge_dim"] = 1 if edge_attr.ndim == 1 else edge_attr.shape[-1]
        return sizes

    @_fresh_sequentials()
    def build(self, sizes: dict[str, int]) -> nn.Module:
        arguments: dict[str, Any] = self._size_arguments(sizes) | self.arguments()
        if self.is_ours and arguments.get("hidden") == "auto":
            # With under two units a class, rare classes are never predicted.
            is_enough = 2 * sizes["out_channels"] <= _PAPER_WIDTH
            arguments["hidden"] = _PAPER_WIDTH if is_enough else _USUAL_WIDTH
            log.info(f"model.hidden=auto is {arguments['hidden']}")
        network = self._call(*arguments.pop("_args_", ()), **arguments)
        if not isinstance(network, nn.Module):
            raise UserError(f"{self.name} must return a torch module, not {network!r:.40}.")
        return network

    def _size_arguments(self, sizes: dict[str, int]) -> dict[str, int]:
        accepted = signature(self.network).parameters
        names = {name: role for role in sizes for name in SIZES[role] if name in accepted}
        if any(parameter.kind == parameter.VAR_KEYWORD for parameter in accepted.values()):
            if not {"in_channels", "out_channels"} & set(names.values()):
                names |= {"in_channels": "in_channels", "out_channels": "out_channels"}
            # Without it, PyG's GAT would drop the edge features that it is given.
            if "edge_dim" in sizes and getattr(self.network, "supports_edge_attr", False):
                names["edge_dim"] = "edge_dim"
        return {name: sizes[role] for name, role in names.items()}

    def _call(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            signature(self.network).bind(*args, **kwargs)
        except TypeError as error:
            raise UserError(
                f"Cannot build {self.name}: {error}.\nGive it in the model's YAML, or as "
                "+model.NAME=VALUE. The sizes are passed as in_channels and out_channels."
            ) from None
        try:
            return self.network(*args, **kwargs)
        except (TypeError, ValueError, AssertionError) as error:
            if not self.network.__module__.startswith("torch_geometric."):
                raise  # the user's own code, whose traceback they need
            raise UserError(f"Cannot build {self.name}: {error}") from error
        except RuntimeError as error:
            if wanted := re.search(r"tried to allocate (\d+) bytes", str(error)):
                require_memory(int(wanted[1]), f"One of {self.name}'s layers")
            raise
