"""Putting the fast layers and operators beneath a network."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from inspect import Signature, signature
from typing import Any

from torch import Tensor, nn
from torch_geometric.data.data import BaseData
from torch_geometric.nn import MessagePassing

from embedlab.accelerate import attention_layers, linear_layers, own_layers
from embedlab.accelerate.context import Call, NotCovered, Report, current
from embedlab.accelerate.dropout import Masks
from embedlab.accelerate.operators import FastOperators

_LAYERS: dict[type, Callable[..., Tensor]] = {**linear_layers.LAYERS, **attention_layers.LAYERS}
_METHODS = ("forward", "message", "aggregate", "update", "message_and_aggregate", "edge_update")
_HOOKS = [
    f"_{stage}_forward{when}_hooks"
    for stage in ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
    for when in ("_pre", "")
]


class Accelerator:
    """Gives each `MessagePassing` layer of a network a fast method, which acts within `running`."""

    def __init__(self, network: nn.Module, masks: Masks) -> None:
        self.masks, self.report = masks, Report()
        self.layer_names = {
            layer: name
            for name, layer in network.named_modules()
            if isinstance(layer, MessagePassing)
        }
        for layer in self.layer_names:
            if "forward" in vars(layer) or "propagate" in vars(layer):
                continue  # someone has been here before
            method, fast = _fast_method(type(layer))
            setattr(layer, method, _FastMethod(layer, method, fast))

    @contextmanager
    def running(self, *arguments: Any, operators: bool = True) -> Iterator[Call]:
        """Around one call of the network, which has these arguments.

        Without `operators`, only layers are swapped.
        """
        call = Call(_tensors_in(arguments), self.layer_names, self.masks, self.report)
        token = current.set(call)
        try:
            with FastOperators(call) if operators else nullcontext():
                yield call
        finally:
            current.reset(token)


class _FastMethod:
    def __init__(self, layer: MessagePassing, method: str, fast: Callable[..., Tensor]) -> None:
        self.layer, self.method, self.fast = layer, method, fast

    @property
    def __signature__(self) -> Signature:
        return signature(getattr(type(self.layer), self.method).__get__(self.layer))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call, layer = current.get(), self.layer
        if call is not None and layer in call.layer_names:
            outcomes, name, kind = call.report.layers, call.layer_names[layer], type(layer).__name__
            try:
                _require_plain(call, layer, self.method)
                result = self.fast(call, layer, *args, **kwargs)
            except NotCovered as reason:
                outcomes[name] = kind, str(reason)
                call.hops += getattr(layer, "K", 1) if self.method == "forward" else 1
            else:
                outcomes[name] = kind, None
                return result
        return getattr(type(layer), self.method)(layer, *args, **kwargs)


def _require_plain(call: Call, layer: MessagePassing, method: str) -> None:
    state = vars(layer)
    if any(map(state.get, _HOOKS)):
        raise NotCovered("it has hooks on its messages")
    if layer.explain or layer.node_dim not in (0, -2):
        raise NotCovered("it is being explained" if layer.explain else "its nodes are not rows")
    if any(name in state for name in (*_METHODS[1:], "propagate") if name != method):
        raise NotCovered("one of its methods is replaced")
    if call.may_be_recomputed():
        raise NotCovered("it is checkpointed, or run without gradients")


def _fast_method(kind: type) -> tuple[str, Callable[..., Tensor]]:
    """A known layer gets a whole `forward`. Any other, or a changed one, gets a `propagate`."""
    if any(_has_own_propagate(base) for base in kind.__mro__ if base is not MessagePassing):
        return "propagate", _not_covered
    for base, fast in _LAYERS.items():
        if issubclass(kind, base) and all(getattr(kind, m) is getattr(base, m) for m in _METHODS):
            return "forward", fast
    return "propagate", own_layers.propagate


def _has_own_propagate(kind: type) -> bool:
    """PyG gives each class a `propagate` from a template, or else its parent's."""
    method = vars(kind).get("propagate")
    is_generated = method is None or method.__module__.endswith("_propagate")
    return not is_generated and method is not MessagePassing.propagate


def _not_covered(*args: Any, **kwargs: Any) -> Tensor:
    raise NotCovered("it overrides propagate")


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, BaseData):
        yield from _tensors_in(value.stores)
    elif isinstance(value, Mapping | tuple | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            if not isinstance(part, str | int):  # a long list of names or ids
                yield from _tensors_in(part)
