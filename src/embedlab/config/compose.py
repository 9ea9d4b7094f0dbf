"""Hydra composes the config. What leaves this file is plain dicts."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

from hydra import compose as hydra_compose
from hydra import initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from embedlab.errors import UserError, suggest

Config = dict[str, Any]

_PACKAGE = "embedlab_configs"
GROUPS = ("model", "dataset", "task", "trainer", "optimizer", "scheduler", "experiment")

# These are taken as typed. Hydra's grammar would trip on spaces, commas, brackets and accents.
PATH_KEYS = ("output_dir", "dataset.path", "dataset.labels", "dataset.features")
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


def compose(overrides: Sequence[str]) -> Config:
    """The resolved config, with absolute paths."""
    literal: dict[str, str] = {}
    for_hydra = []
    for override in overrides:
        key, value = split_override(override)
        if (key in PATH_KEYS or _TEXT_KEY.fullmatch(key)) and "${" not in value:
            literal[key] = value
        else:
            for_hydra.append(override)
    config = _compose(for_hydra)
    for key, value in literal.items():
        assign(config, key, None if value == "null" else value)
    make_paths_absolute(config)
    return config


def assign(config: Config, key: str, value: Any) -> None:
    if key not in dict(leaves(config)):
        raise _unknown_key(key, config)
    *parents, last = key.split(".")
    for parent in parents:
        config = config[parent]
    config[last] = value


def make_paths_absolute(config: Config) -> None:
    for key, value in list(leaves(config)):
        if key in PATH_KEYS and value not in (None, "???"):
            assign(config, key, str(Path(str(value)).expanduser().absolute()))


def leaves(config: Config, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _compose(overrides: list[str]) -> Config:
    # The caller may be a Hydra application itself, whose state must survive.
    state = GlobalHydra.instance()
    outer, state.hydra = state.hydra, None
    try:
        with initialize_config_module(_PACKAGE, version_base="1.3"):
            config = hydra_compose("train", overrides)
            return cast(Config, OmegaConf.to_container(config, resolve=True))
    except (HydraException, OmegaConfBaseException) as error:
        message = str(error)
        missing = error if isinstance(error, MissingConfigException) else None
    finally:
        GlobalHydra.instance().hydra = outer

    if missing and missing.missing_cfg_file and missing.options:
        group, _, name = missing.missing_cfg_file.rpartition("/")
        raise UserError(f"There is no {group}={name}. Choose from: {', '.join(missing.options)}.")
    if unknown := re.match(r"Could not override '([^']+)'", message):
        groups = [override for override in overrides if override.partition("=")[0] in GROUPS]
        if groups != overrides:
            raise _unknown_key(unknown[1], _compose(groups))
    raise UserError("Cannot read the settings: " + " ".join(message.splitlines()[:2]))


def _unknown_key(key: str, config: Config) -> UserError:
    known = [name for name, _ in leaves(config) if not name.endswith("_target_")]
    elsewhere = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    if ".args." in key:
        hint = f" Add it with +{key}=VALUE."
    elif key in ("dataset.path", "dataset.labels", "dataset.features"):
        hint = " For your own graph, add dataset=edges."
    elif elsewhere:
        hint = f" Did you mean {' or '.join(map(repr, elsewhere))}?"
    else:
        hint = suggest(key, [*known, *GROUPS, "resume"], most=1)
    return UserError(f"There is no setting '{key}'.{hint}")
