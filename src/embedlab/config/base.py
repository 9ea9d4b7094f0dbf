"""The part of composing that reads files: defaults lists, groups and the primary config."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import ConfigCompositionException
from omegaconf import DictConfig, OmegaConf, open_dict

from embedlab import migrations
from embedlab.config import files
from embedlab.config.files import Config
from embedlab.config.hydra_keys import SWEEP, HydraSettings
from embedlab.config.keys import TOP_LEVEL, unknown_key
from embedlab.config.literal import escaped
from embedlab.config.overrides import GROUPS, keys_of, parse_single_values, take
from embedlab.config.session import hydra_session
from embedlab.errors import UserError

_SAVED = "embedlab_saved"


@dataclass(frozen=True)
class Base:
    """The config before any single value is overridden."""

    config: DictConfig
    hydra: DictConfig
    settings: HydraSettings


def compose_base(overrides: Sequence[str]) -> Base:
    own, rest = take(overrides, "config", "config_name", "hydra.searchpath")
    # Hydra cannot add a key to hydra.sweeper.params while that is null.
    sweep = [override for override in rest if override.lstrip("+").startswith(SWEEP)]
    rest = [override for override in rest if override not in sweep]
    name = own.get("config_name", "train")
    if "config" in own:
        name = _SAVED
        ConfigStore.instance().store(name, _saved_config(Path(own["config"]).expanduser(), rest))
    packages = [entry for entry in files.search_path(overrides) if entry.startswith("pkg://")]
    places = [*(f"file://{folder}" for folder in files.own_folders(overrides)), *packages]
    with hydra_session(places):
        whole = _compose_in_hydra(name, rest)
        may_be_changed = bool(own) or any("hydra" in key for key in keys_of(overrides))
        settings = HydraSettings.of(whole.hydra, sweep, may_be_changed)
        config = OmegaConf.masked_copy(whole, [str(key) for key in whole if key != "hydra"])
        with open_dict(config):
            if name != _SAVED and places:
                _complete_own_files(config, settings.choices)
            _complete_own_model(config)
    OmegaConf.set_struct(config, True)
    return Base(config, whole.hydra, settings)


def _compose_in_hydra(name: str, overrides: list[str]) -> DictConfig:
    lines = [str(override.input_line) for override in parse_single_values(overrides)]
    try:
        return hydra.compose(name, lines, return_hydra_config=True)
    except ConfigCompositionException as error:
        # `+experiment=NAME` is the usual form, though our defaults list has that group already.
        listed = re.match(
            r"(?:Multiple values for )?(\w+)(\. To override| appears more)", str(error)
        )
        if listed and (added := [o for o in overrides if o.startswith(f"+{listed[1]}=")]):
            return _compose_in_hydra(name, [o[1:] if o in added else o for o in overrides])
        if missing := re.match(r"Could not override '([^']+)'\.\s+To append to your", str(error)):
            raise unknown_key(missing[1], _plain(hydra.compose("train"))) from None
        if re.search(r"Could not override '(\w+)'\. No match in the defaults list", str(error)):
            problem = str(error).splitlines()[0]
            raise UserError(
                f"{problem}\nStart the defaults list of {name} with `- train`."
            ) from None
        raise


def _saved_config(path: Path, overrides: list[str]) -> Config:
    if groups := keys_of(overrides) & set(GROUPS) - {"logger"}:
        raise UserError(f"{path.name} holds every setting, so {min(groups)}= cannot be given too.")
    saved = files.read_yaml(path)
    if "defaults" in saved:
        raise UserError(f"{path} has a defaults list. Give it with --config-dir and --config-name.")
    config = escaped(migrations.stored_config(saved, path)) | {"output_dir": None}
    if "logger" in keys_of(overrides):
        config = {"defaults": ["_self_", {"logger": "none"}]} | config | {"logger": {}}
    return config


def _complete_own_files(config: DictConfig, choices: dict[str, str]) -> None:
    """The user's files need not list everything. A part that names no class is the usual one."""
    own = _plain(config)
    if isinstance(own.get("experiment"), dict) and own["experiment"].keys() & set(TOP_LEVEL):
        raise UserError(
            f"experiment/{choices.get('experiment')}.yaml sets nothing, unless its first line is: "
            "# @package _global_"
        )
    needs_usual = [key for key in TOP_LEVEL if key not in own]
    for key in ("trainer", "optimizer", "task", "dataset"):
        is_unnamed = isinstance(own.get(key), dict) and "_target_" not in own[key]
        if is_unnamed and (key == "trainer" or not choices.get(key)):
            needs_usual.append(key)
    usual = _plain(hydra.compose("train")) | {"model": "???"} if needs_usual else {}
    for key in needs_usual:
        config[key] = OmegaConf.merge(usual[key], own[key]) if key in own else usual[key]


def _complete_own_model(config: DictConfig) -> None:
    """A YAML file that only names a network gets the keys that are about training it."""
    model = _plain(config).get("model")
    if isinstance(model, dict) and not str(model.get("_target_")).startswith("embedlab."):
        usual = files.read_named("model/parts", "network")["model"]
        config.model.update({key: value for key, value in usual.items() if key not in model})


def _plain(config: DictConfig) -> Config:
    """Not yet resolved."""
    return cast(Config, OmegaConf.to_container(config))
