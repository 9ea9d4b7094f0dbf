"""Turning a config node into a constructor call, checked against the constructor's annotations."""

import inspect
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec

from embedlab.contracts.values import ClassIn
from embedlab.errors import UserError, suggest

_TRUSTED = ("embedlab.", "torch_geometric.nn.")


def constructor(node: Any, key: str, base: type, trust: bool = True) -> partial[Any]:
    """The class that `node` names, with its keyword arguments checked and filled in.

    Without `trust`, only classes of embedlab and torch_geometric.nn are even imported.
    """
    if not isinstance(node, dict) or not isinstance(node.get("_target_"), str):
        raise UserError(f"{key} needs a _target_ that names its class.")
    target = find_class(node["_target_"], f"{key}._target_", trust)
    if not issubclass(target, base):
        raise UserError(f"{key}._target_: {node['_target_']} is not a {base.__name__}.")

    parameters = dict(inspect.signature(target).parameters)
    if next(iter(parameters), None) == "data":  # the trainer passes this one
        del parameters["data"]
    hints = get_type_hints(target.__init__, include_extras=True)
    arguments = {}
    for name, value in node.items():
        if name == "_target_":
            continue
        if name not in parameters:
            raise UserError(f"There is no setting '{key}.{name}'.{suggest(name, parameters)}")
        arguments[name] = checked(value, hints.get(name, Any), f"{key}.{name}", trust)
    for name, parameter in parameters.items():
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in arguments and parameter.default is parameter.empty and not variadic:
            raise UserError(f"{key}.{name} must be given.")
    return partial(target, **arguments)


def checked(value: Any, hint: Any, key: str, trust: bool = True) -> Any:
    """`value` as the annotation `hint` describes it."""
    if value == "???":
        raise UserError(f"{key} must be given: {key}=...")
    for note in getattr(hint, "__metadata__", ()):
        if isinstance(note, ClassIn):
            path = str(value) if "." in str(value) else f"{note.module}.{value}"
            return find_class(path, key, trust)
    try:
        return msgspec.convert(value, hint, dec_hook=_decode)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $")
        options = [arg for part in (hint, *get_args(hint)) for arg in _literals(part)]
        if options:
            problem = f"Choose from: {', '.join(map(str, options))}"
        setting = f"{key}{place}" if place else f"{key}={value}"
        raise UserError(f"{setting} is not valid. {problem}.") from None


def _literals(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) is Literal else ()


def _decode(hint: type, value: Any) -> Any:
    if hint is Path:
        return Path(value)
    raise NotImplementedError(f"A config cannot hold a {hint}")


def find_class(path: str, key: str, trust: bool) -> type:
    module_name, _, name = path.rpartition(".")
    untrusted = UserError(
        f"This run names the class {path}, and building it runs its code. "
        "If you trust where the run came from, add --trust."
    )
    if not trust and (not path.startswith(_TRUSTED) or "__" in path):
        raise untrusted
    try:
        module = import_module(module_name)
    except (ImportError, ValueError) as error:
        raise UserError(f"{key}: cannot import {path} ({error}).") from None
    found = getattr(module, name, None)
    if not isinstance(found, type):
        raise UserError(f"{key}: {module_name} has no class {name}.{suggest(name, dir(module))}")
    if not trust and not found.__module__.startswith(_TRUSTED):
        raise untrusted
    return found
