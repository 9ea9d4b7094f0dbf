"""The short list of `model=auto`: which of it suits the data, and each one's whole config."""

from copy import deepcopy
from typing import Any, Literal

from msgspec import Struct

from embedlab.config.compose import compose
from embedlab.config.files import Config
from embedlab.config.keys import is_race
from embedlab.config.overrides import keys_of
from embedlab.contracts.graphs import TrainingGraphs
from embedlab.contracts.values import Count
from embedlab.errors import UserError

Trait = Literal[
    "one_graph",
    "many_graphs",
    "transductive",
    "features",
    "no_features",
    "few_labels",
    "many_labels",
    "one_label",
]

_CHOSEN = "model", "optimizer", "scheduler", "trainer"
_FEW_A_CLASS, _FEW_OF_NODES, _MANY = 100, 0.1, 1000


class Candidate(Struct, forbid_unknown_fields=True):
    """See configs/model/auto.yaml."""

    overrides: list[str]
    tasks: tuple[str, ...] = ("classify", "regress", "link")
    when: list[Trait] = []
    trial_epochs: Count | None = None


def traits_of(graph: Any) -> set[Trait]:
    """Of the training part, which is all that the choice of candidates depends on."""
    if isinstance(graph, TrainingGraphs):
        return {"many_graphs"}
    labels = 0 if graph.nodes is None else len(graph.nodes)
    holds: dict[Trait, bool] = {
        "one_graph": True,
        "features": graph.features is not None,
        "no_features": graph.features is None,
        "few_labels": 0 < labels < max(_FEW_A_CLASS * graph.classes, _FEW_OF_NODES * graph.size),
        "many_labels": labels >= _MANY,
        "one_label": bool(labels) and graph.labels.ndim == 1,
    }
    return {trait for trait, is_true in holds.items() if is_true}


def config_of(name: str, overrides: list[str], asked: Config, trust: bool) -> Config:
    """The data, the split, the seeds, and any trainer key that the user set, stay as `asked`."""
    keys = keys_of(overrides)
    if others := [key for key in keys if key.partition(".")[0] not in _CHOSEN and key != "task"]:
        raise UserError(
            f"The candidate {name} sets {min(others)}, "
            "but may set only the model, the optimizer, the scheduler and the trainer."
        )
    if not trust and any("${" in override for override in overrides):
        raise UserError(
            f"The candidate {name} holds an interpolation. If you trust it, add --trust."
        )
    task = asked["task"]["name"]  # some of a model's defaults depend on it
    own = compose([*overrides, *[f"task.name={task}"] * ("task" not in keys)])
    if is_race(own):
        raise UserError(f"The candidate {name} is model=auto itself.")
    config = deepcopy(asked) | {key: own[key] for key in _CHOSEN}
    if "task" in keys:  # the same split, scored in another way
        shared = own["task"].keys() & asked["task"].keys() - {"_target_", "name"}
        config["task"] = own["task"] | {key: config["task"][key] for key in shared}
    usual = compose(["model=auto"])["trainer"]
    given = {key: value for key, value in asked["trainer"].items() if value != usual.get(key)}
    most_epochs = given.pop("epochs", None)
    config["trainer"] |= given
    return with_at_most(most_epochs, config)


def with_at_most(epochs: int | None, config: Config) -> Config:
    own = config["trainer"]["epochs"]
    return config | {"trainer": config["trainer"] | {"epochs": min(own, epochs or own)}}
