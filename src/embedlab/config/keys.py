"""What a resolved config's keys must be, and what to say about one that is unknown."""

from pathlib import Path

from embedlab.config.files import Config
from embedlab.config.overrides import GROUPS, PATH_KEYS
from embedlab.contracts.values import leaves
from embedlab.errors import UserError, suggest

TOP_LEVEL = (
    *(group for group in GROUPS if group != "experiment"),
    "seed",
    "runs",
    "init",
    "output_dir",
)
RACE = "embedlab.studies.Race"


def is_race(config: Config) -> bool:
    """Whether it has `model=auto`, which leaves the model to be chosen."""
    return isinstance(model := config.get("model"), dict) and model.get("_target_") == RACE


def check_added_keys(config: Config, typed: set[str]) -> None:
    """The user may add keys, but not one that is plainly meant to be one of ours."""
    for key in config.keys() - TOP_LEVEL:
        if likely := suggest(key, TOP_LEVEL, most=1, least=80):
            raise UserError(f"There is no setting '{key}'.{likely}")
        for group in ("model", "trainer") if key in typed else ():
            # They are equal if the group's key interpolates the added one.
            if (
                isinstance(node := config.get(group), dict)
                and node.get(key, config[key]) != config[key]
            ):
                raise UserError(f"Nothing reads '{key}'. Did you mean '{group}.{key}'?")


def take_rates_from_optimizer(config: Config, typed: set[str]) -> None:
    """A Hydra user's optimizer file often has them. The run records one value, as the model's."""
    optimizer, model = config.get("optimizer"), config.get("model")
    for key in ("lr", "weight_decay"):
        if isinstance(optimizer, dict) and isinstance(model, dict) and key in optimizer:
            if {f"optimizer.{key}", f"model.{key}"} <= typed:
                raise UserError(f"Give either model.{key} or optimizer.{key}, not both.")
            value = optimizer.pop(key)
            if f"model.{key}" not in typed and (key in model or value):
                model[key] = value


def make_paths_absolute(config: Config) -> None:
    for key, value in list(leaves(config)):
        if key in PATH_KEYS and isinstance(value, str | int) and value != "???":
            group, _, name = key.rpartition(".")
            node = config[group] if group else config
            node[name] = str(Path(str(value)).expanduser().absolute())


def unknown_key(key: str, config: Config) -> UserError:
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
        hint += f" If it is a new one, add it with +{key}=VALUE."
    return UserError(f"There is no setting '{key}'.{hint}")
