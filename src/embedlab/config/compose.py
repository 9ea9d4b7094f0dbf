"""Hydra composes the config and applies the overrides. What leaves this file is plain dicts."""

import copy
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.hydra_config import HydraConfig
from hydra.errors import ConfigCompositionException
from omegaconf import DictConfig, OmegaConf, open_dict

from embedlab import migrations
from embedlab.config import keys
from embedlab.config.base import Base, compose_base
from embedlab.config.files import Config
from embedlab.config.hydra_keys import HydraSettings
from embedlab.config.literal import escaped
from embedlab.config.overrides import keys_of, only_sets_a_value, parse_single_values
from embedlab.config.session import PACKAGE, private_hydra
from embedlab.errors import UserError


def compose(overrides: Sequence[str], folder: Path | None = None) -> Config:
    """The resolved config, with absolute paths. `folder` is where its run will be."""
    with private_hydra():
        config = _with_values(overrides)
        if "${hydra:" in repr(config):
            _with_hydra_node(config, overrides, folder)
        return _resolved(config, overrides)


def apply(saved: Config, overrides: Sequence[str]) -> Config:
    """Change values in a stored config."""
    config = OmegaConf.create(escaped(saved))
    OmegaConf.set_struct(config, True)
    with private_hydra():
        _set_values(config, overrides)
        return _resolved(config, overrides)


def hydra_settings(overrides: Sequence[str]) -> HydraSettings:
    """What the overrides and the config files say under `hydra`."""
    return _base(overrides).settings


def output_folder(overrides: Sequence[str], kind: str) -> Path | None:
    """From `output_dir`, or else from Hydra's key for this kind of command: "run" or "sweep".

    A key that was typed comes before a file's, even if it is the other kind's.
    """
    typed = keys_of(overrides)
    typed_kinds = [name for name in (kind, "run", "sweep") if f"hydra.{name}.dir" in typed]
    if typed_kinds and "output_dir" in typed:
        raise UserError(f"Give either output_dir or hydra.{typed_kinds[0]}.dir, not both.")
    with private_hydra():
        whole = _with_hydra_node(_with_values(overrides), overrides, None)
        if typed_kinds:
            given = whole.hydra[typed_kinds[0]].dir
        elif whole.output_dir is None and kind in hydra_settings(overrides).folders:
            given = whole.hydra[kind].dir
        else:
            given = whole.output_dir
    return None if given is None else Path(str(given)).expanduser().absolute()


def is_saved(overrides: Sequence[str]) -> bool:
    """A saved config may be anyone's, whereas what the user typed or wrote is trusted."""
    return "config" in keys_of(overrides)


def forget_files() -> None:
    """Files may be edited between two calls. Ours seldom are, so those are only checked."""
    _of_any_files.cache_clear()
    _edition_of_ours.cache_clear()


def _base(overrides: Sequence[str]) -> Base:
    """Composing takes a tenth of a second, so it is done once, and then only values are set."""
    choosing = tuple(o for o in overrides if not only_sets_a_value(o))
    edition = _edition_of_ours()
    if all(f"{override.replace('=', '/')}.yaml" in edition for override in choosing):
        return _of_our_files(choosing, tuple(edition.items()))
    return _of_any_files(choosing, Path.cwd())  # the overrides may hold relative paths


@lru_cache(maxsize=256)
def _of_any_files(overrides: tuple[str, ...], cwd: Path) -> Base:
    return compose_base(overrides)


@lru_cache(maxsize=256)
def _of_our_files(overrides: tuple[str, ...], edition: object) -> Base:
    return compose_base(overrides)


@cache
def _edition_of_ours() -> dict[str, int]:
    """When each of our config files was written."""
    root = Path(str(files(PACKAGE)))
    return {f.relative_to(root).as_posix(): f.stat().st_mtime_ns for f in root.rglob("*.yaml")}


def _with_values(overrides: Sequence[str]) -> DictConfig:
    config = copy.deepcopy(_base(overrides).config)
    _set_values(config, list(filter(only_sets_a_value, overrides)))
    return config


def _set_values(config: DictConfig, overrides: Sequence[str]) -> None:
    for override in parse_single_values(overrides):
        try:
            ConfigLoaderImpl._apply_overrides_to_config([override], config)
        except ConfigCompositionException as error:
            if not str(error).startswith("Could not override"):
                raise
            known = cast(Config, OmegaConf.to_container(config))
            raise keys.unknown_key(override.key_or_group, known) from None


def _with_hydra_node(
    config: DictConfig, overrides: Sequence[str], folder: Path | None
) -> DictConfig:
    """A copy that has the `hydra` node, which `${hydra:...}` reads from then on."""
    whole = copy.deepcopy(config)
    with open_dict(whole):
        whole.hydra = _base(overrides).hydra
    about_hydra = ("hydra.", "hydra/", "config_name=")
    task = escaped([o for o in overrides if not o.lstrip("+~").startswith(about_hydra)])
    whole.hydra.overrides.task = task  # Hydra has not seen those that only set a value
    whole.hydra.job.override_dirname = ",".join(sorted(task))
    whole.hydra.runtime.cwd = escaped(str(Path.cwd()))  # the base may be from another folder
    whole.hydra.runtime.output_dir = escaped(str(folder or Path.cwd()))
    HydraConfig.instance().set_config(whole)
    return whole


def _resolved(config: DictConfig, overrides: Sequence[str]) -> Config:
    resolved = migrations.from_format_1(cast(Config, OmegaConf.to_container(config, resolve=True)))
    keys.check_added_keys(resolved, keys_of(overrides))
    keys.take_rates_from_optimizer(resolved, keys_of(overrides))
    keys.make_paths_absolute(resolved)
    return resolved
