"""Reading the command line's `key=value` words."""

import json
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from embedlab.config.literal import quoted
from embedlab.errors import UserError

GROUPS = ("model", "dataset", "task", "trainer", "optimizer", "scheduler", "logger", "experiment")

# These are taken as typed. Hydra's grammar would trip on spaces, commas, brackets and accents.
_FILES = ("path", "labels", "features", "items", "test", "test_labels")
PAIR_FILES = ("val_pairs", "test_pairs", "val_non_edges", "test_non_edges")  # of any dataset
PATH_KEYS = ("output_dir", "init", *(f"dataset.{name}" for name in (*_FILES, *PAIR_FILES)))
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
_TEXT_KEY = re.compile(r"dataset\.(columns\.\w+|(\w+\.)?(delimiter|decimal))")
# A network has these keys even if its own YAML file does not list them.
TRAINING_KEYS = (
    *("model.lr", "model.weight_decay", "model.conv_decay", "model.decay_first_layer_only"),
    *("model.feature_scaling", "model.edge_scaling", "model.node_vectors", "model.link_decoder"),
)


def split_override(override: str) -> tuple[str, str]:
    """The key, and the value without any quotes around it."""
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise UserError(f"Cannot read '{override}'. Settings are written key=value: model=gcn.")
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return key, value[1:-1] if is_quoted else value


def keys_of(overrides: Sequence[str]) -> set[str]:
    return {split_override(override)[0].lstrip("+~") for override in overrides}


def take(overrides: Sequence[str], *keys: str) -> tuple[dict[str, str], list[str]]:
    """The values of the given keys, and the other overrides."""
    taken = {key: value for key, value in map(split_override, overrides) if key in keys}
    return taken, [override for override in overrides if split_override(override)[0] not in keys]


def as_overrides(settings: dict[str, Any]) -> list[str]:
    return [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]


def parse_single_values(overrides: Sequence[str]) -> list[Override]:
    parsed = OverridesParser.create().parse_overrides(list(map(_for_hydra, overrides)))
    for text, override in zip(overrides, parsed, strict=True):
        if override.is_sweep_override():
            raise UserError(f"{text} lists several values. To sweep over them, add -m.")
    return parsed


def _for_hydra(override: str) -> str:
    """The override in Hydra's grammar."""
    key, text = split_override(override)
    name = key.lstrip("+")
    if (name in PATH_KEYS or _TEXT_KEY.fullmatch(name)) and text != "null":
        return f"{key}={quoted(text)}"
    if name in FOLDER_KEYS:  # as in Hydra, these may hold ${now:...}
        return f"{key}={quoted(text)}".replace("\\${", "${")
    # A dict may replace a null, or add keys, which Hydra allows only with ++.
    may_be_new = name in TRAINING_KEYS or text.startswith("{")
    return f"++{override.lstrip('+')}" if may_be_new and not key.startswith("~") else override


def only_sets_a_value(override: str) -> bool:
    """As against choosing files, or being about Hydra itself."""
    key = split_override(override)[0].lstrip("+~")
    is_value = "." in key or key in ("seed", "runs", "output_dir", "init")
    return is_value and not re.search(r"^hydra\b|[@/]", key)
