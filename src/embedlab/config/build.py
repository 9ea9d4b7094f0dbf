"""Turning a config node into a constructor call, checked against the constructor's annotations."""

import dis
import inspect
from collections.abc import Collection, Iterator
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import hydra
import msgspec
from hydra.errors import InstantiationException

from embedlab.config.imports import find, find_class, is_users_own
from embedlab.config.literal import escaped
from embedlab.contracts.values import ClassIn, Function
from embedlab.errors import UserError, suggest

# They tell Hydra how to build a node, and are not arguments.
HYDRA_KEYS = ("_target_", "_partial_", "_convert_", "_recursive_")


def constructor(
    node: Any, key: str, base: type, trust: bool = True, filled_later: Collection[str] = ("data",)
) -> partial[Any]:
    """The class that `node` names, with its keyword arguments checked and filled in."""
    target = class_of(node, key, base, trust)
    given = {name: value for name, value in node.items() if name not in HYDRA_KEYS}
    arguments = checked_arguments(target, given, key, trust)
    for name, parameter in inspect.signature(target).parameters.items():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        is_needed = parameter.default is parameter.empty and not is_variadic
        if is_needed and name not in arguments and name not in filled_later:
            if NoneType not in get_args(_annotations(target).get(name)):  # so that ~key means null
                raise UserError(f"{key}.{name} must be given.")
            arguments[name] = None
    return partial(target, **instantiate(arguments, key, trust))


def class_of(node: Any, key: str, base: type, trust: bool) -> type:
    if not isinstance(node, dict) or not isinstance(node.get("_target_"), str):
        raise UserError(f"{key} needs a _target_ that names its class.")
    target = find_class(node["_target_"], f"{key}._target_", trust)
    if not issubclass(target, base):
        raise UserError(f"{key}._target_: {node['_target_']} is not a {base.__name__}.")
    return target


def checked_arguments(target: Any, given: dict[str, Any], key: str, trust: bool) -> dict[str, Any]:
    """A key that the class does not take is an error. Nested `_target_`s are left as they are."""
    parameters, hints = inspect.signature(target).parameters, _annotations(target)
    arguments = {}
    for name, value in given.items():
        if name not in parameters and not _uses_other_keys(target):
            raise UserError(
                f"There is no setting '{key}.{name}': {target.__name__} does not take it."
                f"{suggest(name, parameters)}"
            )
        is_nested = next(nested_targets(value), None) is not None
        hint = Any if is_nested else hints.get(name, Any)
        arguments[name] = checked(value, hint, f"{key}.{name}", trust, _is_exact(target))
    return arguments


def checked(value: Any, hint: Any, key: str, trust: bool = True, is_exact: bool = True) -> Any:
    """`value` as the annotation `hint` describes it.

    Other people's annotations are often loose, so unless `is_exact`, only a plain number, flag or
    choice is held to them.
    """
    if value == "???":
        raise UserError(f"{key} must be given: {key}=...")
    for note in getattr(hint, "__metadata__", ()):
        if isinstance(note, ClassIn):
            path = str(value) if "." in str(value) else f"{note.module}.{value}"
            return find(path, key, trust)
    is_plain = hint in (int, float, bool) or _literals(hint) or hasattr(hint, "__metadata__")
    if not is_exact and (not is_plain or value is None or isinstance(value, list)):
        return value

    def decode(kind: type, text: Any) -> Any:
        if kind is Path:
            return Path(text)
        if kind is Function:
            return Function(find(str(text), key, trust))
        raise NotImplementedError(f"A config cannot hold a {kind}")

    try:
        return msgspec.convert(value, hint, dec_hook=decode)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $")
        if options := [arg for part in (hint, *get_args(hint)) for arg in _literals(part)]:
            others = "" if _literals(hint) else f"{problem}. It can also be"
            problem = f"{others or 'Choose from'}: {', '.join(map(str, options))}"
        setting = f"{key}{place}" if place else f"{key}={value}"
        raise UserError(f"{setting} is not valid. {problem}.") from None


def instantiate(value: Any, key: str, trust: bool) -> Any:
    """`value` with each nested `_target_` built, by Hydra."""
    if isinstance(value, dict) and "_target_" not in value:
        return {name: instantiate(part, f"{key}.{name}", trust) for name, part in value.items()}
    targets = [find(path, key, trust, nested=True) for path in nested_targets(value)]
    if not targets:
        return value
    if isinstance(value, list):
        return [instantiate(part, key, trust) for part in value]
    try:
        return hydra.utils.instantiate(escaped(value), _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        if any(is_users_own(inspect.getmodule(target)) for target in targets):
            raise cause from None
        raise UserError(f"Cannot build {key}, {value['_target_']}: {cause}") from None


def nested_targets(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value.get("_target_"):
        yield str(value["_target_"])
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from nested_targets(part)


def _function_of(target: Any) -> Any:
    return inspect.unwrap(target.__init__ if isinstance(target, type) else target)  # type: ignore[misc]


def _annotations(target: Any) -> dict[str, Any]:
    try:
        # A dataclass's fields may come from several modules, each with its own imports.
        is_generated = is_dataclass(target) and _function_of(target).__code__.co_filename[0] == "<"
        return get_type_hints(target if is_generated else _function_of(target), include_extras=True)
    except (NameError, TypeError):  # annotations that only a type checker can read
        return {}


def _uses_other_keys(target: Any) -> bool:
    """Whether it has `**kwargs` and reads them. If it does not, they would hide a misspelt key."""
    function = _function_of(target)
    rest = inspect.isfunction(function) and inspect.getfullargspec(function).varkw
    if not rest:
        return False
    # One instruction can name two variables.
    named = (instruction.argval for instruction in dis.get_instructions(function))
    return any(rest in (name if isinstance(name, tuple) else (name,)) for name in named)


def _is_exact(target: Any) -> bool:
    return any(base.__module__.startswith("embedlab.") for base in getattr(target, "__mro__", ()))


def _literals(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) is Literal else ()
