"""Hydra composes the config. What leaves this file is plain dicts."""

import copy
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from embedlab.errors import UserError, suggest

Config = dict[str, Any]

_PACKAGE = "embedlab_configs"
GROUPS = ("model", "dataset", "task", "trainer", "optimizer", "scheduler", "experiment")

# These are taken as typed. Hydra's grammar would trip on spaces, commas, brackets and accents.
_FILES = ("path", "labels", "features", "items", "test", "test_labels")
PATH_KEYS = ("output_dir", *(f"dataset.{name}" for name in _FILES))
_TEXT_KEY = re.compile(r"dataset\.(columns\.\w+|(\w+\.)?(delimiter|decimal))")


def choices(group: str) -> list[str]:
    names = (file.name for file in files(_PACKAGE).joinpath(group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def split_override(override: str) -> tuple[str, str]:
    """The key, and the value without any quotes around it."""
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise UserError(f"Cannot read '{override}'. Settings are written key=value: model=gcn.")
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return key, value[1:-1] if quoted else value


def take(overrides: Sequence[str], *keys: str) -> tuple[dict[str, str], list[str]]:
    """The values of the given keys, and the other overrides."""
    taken = {key: value for key, value in map(split_override, overrides) if key in keys}
    return taken, [override for override in overrides if split_override(override)[0] not in keys]


def as_overrides(settings: dict[str, Any]) -> list[str]:
    return [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]


def compose(overrides: Sequence[str]) -> Config:
    """The resolved config, with absolute paths. `config=FILE` starts from a whole saved one."""
    saved, overrides = take(overrides, "config")
    if saved:
        whole = _read_yaml(Path(saved["config"]).expanduser())
        return apply(whole | {"output_dir": None}, overrides)
    structure, values = _structure_and_values(overrides)
    # Files of the user's own may be edited between two calls, so they are never cached.
    own_files = any(override.startswith("hydra.searchpath") for override in structure)
    config = copy.deepcopy((_composed.__wrapped__ if own_files else _composed)(structure)[0])
    _assign_all(config, values)
    if "${" in repr(config):
        with _explaining_errors():
            config = cast(Config, OmegaConf.to_container(OmegaConf.create(config), resolve=True))
    return _with_absolute_paths(config)


def apply(config: Config, overrides: Sequence[str]) -> Config:
    """Change values in a saved config, whose own text is never interpolated."""
    structure, values = _structure_and_values(overrides)
    if structure:
        raise UserError(f"A saved config is whole, so {structure[0]} cannot be given with it.")
    _assign_all(config, values)
    return _with_absolute_paths(config)


def chosen(group: str, overrides: Sequence[str]) -> str:
    """The option of `group` that the overrides lead to."""
    return _composed(_structure_and_values(overrides)[0])[1][group]


def read_named(group: str, name: str) -> Config:
    """One of a group's files by its name, or the user's own by its path."""
    if name in choices(group):
        return _read_yaml(files(_PACKAGE).joinpath(group, f"{name}.yaml"))
    if not name.endswith((".yaml", ".yml")):
        there = ", ".join(choices(group))
        raise UserError(f"There is no {group}={name}. Give a YAML file, or one of: {there}.")
    return _read_yaml(Path(name).expanduser())


def leaves(config: Config, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


@contextmanager
def hydra_session() -> Iterator[Callable[..., Any]]:
    """Hydra's `compose`, on our configs. If the caller uses Hydra too, its state survives."""
    state = GlobalHydra.instance()
    outer, state.hydra = state.hydra, None
    try:
        with _explaining_errors(), hydra.initialize_config_module(_PACKAGE, version_base="1.3"):
            yield hydra.compose
    finally:
        GlobalHydra.instance().hydra = outer


def _structure_and_values(overrides: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """Composing takes a tenth of a second, so a sweep does it once, and then only sets values."""
    structure: list[str] = []
    values: list[str] = []
    for override in overrides:
        key = split_override(override)[0]
        if re.match(r"[+~]*hydra[/.](launcher|sweeper)", key):
            raise UserError(f"{key} applies to train -m, tune and reproduce.")
        is_structure = key.lstrip("+") in GROUPS or key.startswith(("~", "hydra"))
        (structure if is_structure else values).append(override)
    return tuple(structure), values


@lru_cache(maxsize=256)
def _composed(structure: tuple[str, ...]) -> tuple[Config, dict[str, str]]:
    with hydra_session() as compose_in_hydra:
        config = compose_in_hydra("train", list(structure), return_hydra_config=True)
    groups = dict(config.hydra.runtime.choices)
    keys = [key for key in config if key != "hydra"]
    return cast(Config, OmegaConf.to_container(OmegaConf.masked_copy(config, keys))), groups


def _assign_all(config: Config, overrides: Sequence[str]) -> None:
    for override in overrides:
        key, text = split_override(override)
        if key in PATH_KEYS or _TEXT_KEY.fullmatch(key):
            value: Any = None if text == "null" else text
        else:
            with _explaining_errors():
                parsed = OverridesParser.create().parse_overrides([override])[0]
            if parsed.is_sweep_override():
                raise UserError(f"{override} lists several values. To sweep over them, add -m.")
            value = parsed.value()
        _assign(config, key, value)


def _assign(config: Config, key: str, value: Any) -> None:
    """A leading + adds a key, as in Hydra."""
    node, adding = config, key.startswith("+")
    *parents, last = key.lstrip("+").split(".")
    for parent in parents:
        if adding and node.get(parent) is None:
            node[parent] = {}
        if not isinstance(node := node.get(parent), dict):  # type: ignore[assignment]
            raise _unknown_key(key, config)
    if last not in node and not adding:
        raise _unknown_key(key, config)
    merges = isinstance(value, dict) and isinstance(node.get(last), dict)
    node[last] = node[last] | value if merges else value


def _with_absolute_paths(config: Config) -> Config:
    for key, value in list(leaves(config)):
        if key in PATH_KEYS and value not in (None, "???"):
            _assign(config, key, str(Path(str(value)).expanduser().absolute()))
    return config


def _read_yaml(path: Any) -> Config:
    """OmegaConf reads 1e-3 as a number, which plain YAML does not."""
    try:
        with _explaining_errors():
            content = OmegaConf.to_container(OmegaConf.create(path.read_text("utf-8-sig")))
    except (OSError, UnicodeError, yaml.YAMLError, AssertionError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys and values.")
    return cast(Config, content)


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        if isinstance(error, MissingConfigException) and error.missing_cfg_file and error.options:
            group, _, name = error.missing_cfg_file.rpartition("/")
            there = ", ".join(error.options)
            raise UserError(f"There is no {group}={name}. Choose from: {there}.") from None
        problem = " ".join(str(error).splitlines()[:2])
        raise UserError(f"Cannot read the settings: {problem}") from None


def _unknown_key(key: str, config: Config) -> UserError:
    known = [name for name, _ in leaves(config) if not name.endswith("_target_")]
    elsewhere = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    if ".args." in key:
        hint = f" Add it with +{key}=VALUE."
    elif key in PATH_KEYS:
        hint = " For your own files, add dataset=edges, dataset=ratings or dataset=texts."
    elif elsewhere:
        hint = f" Did you mean {' or '.join(map(repr, elsewhere))}?"
    else:
        hint = suggest(key, [*known, *GROUPS, "resume", "config"], most=1)
    return UserError(f"There is no setting '{key}'.{hint}")
