"""From the `model` node that names a plain network to its Recipe."""

import inspect
from functools import partial
from typing import Any, Literal, NamedTuple

from torch import nn

from embedlab.config.build import HYDRA_KEYS, checked, checked_arguments, instantiate
from embedlab.config.files import Config
from embedlab.config.imports import find
from embedlab.config.keys import RACE
from embedlab.console import log
from embedlab.contracts.model import Model
from embedlab.contracts.values import Count, Fraction, NonNegative, Positive
from embedlab.errors import UserError
from embedlab.networks.recipe import Recipe, Training


class _Usual(NamedTuple):
    """A key of model=pyg: the arguments that it may fill, and its value if one must be given."""

    names: tuple[str, ...]
    value: float


_USUAL = {
    "hidden": _Usual(
        ("hidden", "hidden_channels", "hidden_dim", "hidden_size", "nhid", "n_hidden"), 64
    ),
    "layers": _Usual(("layers", "num_layers", "n_layers", "nlayers"), 2),
    "dropout": _Usual(("dropout",), 0.5),
}
# Our networks import nothing of ours, so their annotations cannot give these limits.
_LIMITS = {
    **dict.fromkeys(("hidden", "layers", "order", "steps", "samples"), Count),
    **dict.fromkeys(("heads", "output_heads"), Count),
    **dict.fromkeys(("dropout", "node_dropout", "input_dropout", "hidden_dropout"), Fraction),
    **{"alpha": Fraction, "lam": Positive, "temperature": Positive, "consistency": NonNegative},
}


def model_path(node: Any) -> str:
    """The dotted path of the class that a `model` node names."""
    if not isinstance(node, dict) or not (node.get("_target_") or node.get("class_name")):
        raise UserError("model needs a _target_ that names its class.")
    name = str(node.get("_target_") or node["class_name"])
    return name if "." in name else f"torch_geometric.nn.{name}"


def model_class(node: Any, trust: bool) -> Any:
    """A module's class, or a function that builds a network."""
    path = model_path(node)
    key = "model._target_" if node.get("_target_") else "model.class_name"
    found = find(path, key, trust)
    if path != RACE and not inspect.isfunction(found) and not _is_subclass(found, nn.Module):
        raise UserError(f"{key}: {path} is not a torch module's class, or a function.")
    return found


def is_self_fitting(model: Any) -> bool:
    return _is_subclass(model, Model)


def takes(node: Config, key: str, trust: bool) -> bool:
    """Whether `model.KEY` would be used."""
    if "class_name" in node and key in _USUAL:
        return _argument_for(key, model_class(node, trust)) is not None
    return key in node


def recipe_of(node: Config, network: Any, trust: bool) -> Recipe:
    training = {
        key: checked(({"link_decoder": None} | node).get(key, "???"), hint, f"model.{key}")
        for key, hint in inspect.get_annotations(Training).items()
    }
    not_passed = {*HYDRA_KEYS, *training} - inspect.signature(network).parameters.keys()
    given = {key: value for key, value in node.items() if key not in not_passed}
    unchecked = {"_args_": given.pop("_args_")} if "_args_" in given else {}
    if "class_name" in given and "args_if_taken" in given:
        given = _from_pyg_keys(given, network)
    elif network.__module__.startswith("embedlab."):
        limits = _LIMITS | {"hidden": Count | Literal["auto"]}
        given = {k: checked(v, limits.get(k, Any), f"model.{k}") for k, v in given.items()}
        if given.get("hidden") == "auto":
            unchecked["hidden"] = given.pop("hidden")
    arguments = checked_arguments(network, given, "model", trust) | unchecked
    widths = (arguments.get(name) for name in ("out_channels", *_USUAL["hidden"].names))
    width = next((width for width in widths if isinstance(width, int)), None)
    build_arguments = partial(instantiate, arguments, "model", trust)
    return Recipe(network, build_arguments, Training(**training), width)


def _is_subclass(found: Any, base: type) -> bool:
    return isinstance(found, type) and issubclass(found, base)


def _argument_for(key: str, network: Any) -> str | None:
    accepted = inspect.signature(network).parameters
    return next((name for name in _USUAL[key].names if name in accepted), None)


def _from_pyg_keys(keys: Config, network: Any) -> Config:
    """The arguments that the keys of model=pyg stand for."""
    accepted, given = inspect.signature(network).parameters, dict(keys)
    del given["class_name"]
    usual = {key: given.pop(key, None) for key in _USUAL}
    optional = checked(given.pop("args_if_taken"), dict[str, Any], "model.args_if_taken")
    explicit = checked(given.pop("args", {}), dict[str, Any], "model.args")
    if twice := explicit.keys() & given.keys():
        raise UserError(f"Give either model.{min(twice)} or model.args.{min(twice)}, not both.")
    explicit |= given
    arguments = {name: value for name, value in optional.items() if name in accepted} | explicit
    is_pygs = network.__module__.startswith("torch_geometric.")
    for key, value in usual.items():
        name = _argument_for(key, network)
        if value is None:
            is_needed = name and (is_pygs or accepted[name].default is inspect.Parameter.empty)
            if name and is_needed and name not in arguments:
                arguments[name] = _USUAL[key].value
                log.info(f"{network.__name__} gets {name}={arguments[name]} (model.{key})")
        elif name is None:
            raise UserError(
                f"model.{key}={value} is set, but {network.__name__} does not take it. "
                f"It takes: {', '.join(accepted)}. Give those as +model.NAME=VALUE."
            )
        elif name in explicit:
            raise UserError(f"model.{key} and {name} set the same argument. Give one of them.")
        else:
            arguments[name] = checked(value, _LIMITS[key], f"model.{key}")
    return arguments
