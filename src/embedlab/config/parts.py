"""The parts that a config names, built and checked against one another."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch

from embedlab.config.build import (
    HYDRA_KEYS,
    checked,
    checked_arguments,
    constructor,
    instantiate,
    nested_targets,
)
from embedlab.config.compose import compose
from embedlab.config.files import Config, choices, read_named
from embedlab.config.imports import find
from embedlab.config.networks import is_self_fitting, model_class, recipe_of
from embedlab.config.overrides import PAIR_FILES
from embedlab.contracts.data import Dataset
from embedlab.contracts.model import GradientModel, Model
from embedlab.contracts.task import NetworkSplit, PairSplit, Split, Task
from embedlab.contracts.values import NonNegative
from embedlab.errors import UserError
from embedlab.trainer.optimization import SchedulerSettings

_FILLED_BY_THE_TRAINER = ("params", "optimizer", "lr", "total_steps", "T_max", "max_lr")
# These put nothing about an edge anywhere but in the edge itself.
_SAFE_BEFORE_THE_SPLIT = {
    *("Compose", "ToDevice", "ToUndirected", "ToSparseTensor", "RandomLinkSplit"),
    *("NormalizeFeatures", "SVDFeatureReduction", "Constant", "LargestConnectedComponents"),
    *("AddSelfLoops", "RemoveSelfLoops", "RemoveIsolatedNodes", "RemoveDuplicatedEdges"),
}


class Parts:
    def __init__(self, config: Config, trust: bool) -> None:
        self.model = model_class(config.get("model"), trust)
        self.is_network = not is_self_fitting(self.model)
        if self.is_network:
            self.recipe = recipe_of(config["model"], self.model, trust)
        else:
            self._build_model = self_fitting(config["model"], self.model, trust)
        self.dataset = dataset_of(config, trust)
        self.require_kind(self.dataset.kind)
        self.transforms = _transforms(config, trust)

        self.task = constructor(config.get("task"), "task", Task, trust)()
        if not self.is_network and self.task.name not in self.model.tasks:
            raise self._unsuitable(self.model.tasks)
        if self.task.name == "link":
            _require_no_early_transform(config["dataset"])
        elif given := [key for key in PAIR_FILES if config["dataset"].get(key)]:
            raise UserError(f"dataset.{given[0]} applies to task=link.")

        self.optimizer = _optional(config, "optimizer", torch.optim.Optimizer, trust)
        needs_optimizer = self.is_network or issubclass(self.model, GradientModel)
        if needs_optimizer != bool(self.optimizer):
            needed = "an optimizer, such as optimizer=adam" if needs_optimizer else "optimizer=none"
            raise UserError(f"{self.model.__name__} needs {needed}.")
        self.scheduler = None
        if _is_chosen(config, "scheduler"):
            self.scheduler = _scheduler(config["scheduler"], trust)
        self.logger = _optional(config, "logger", object, trust)
        if self.logger and not {"start", "log", "finish"} <= set(dir(self.logger.func)):
            raise UserError("A logger needs the methods start, log and finish.")

    def model_builder(self, split: Split, accelerate: bool) -> Callable[[], Model]:
        if not self.is_network:
            return partial(self._build_model, split.train)
        if not isinstance(split, NetworkSplit):
            raise self._unsuitable(("classify", "link"))
        from embedlab.networks.link_model import LinkModel
        from embedlab.networks.model import NetworkModel

        if not self.recipe.training.link_decoder:
            return partial(NetworkModel, split, self.recipe, accelerate)
        if not isinstance(split, PairSplit):
            raise UserError("model.link_decoder applies to task=link.")
        return partial(LinkModel, split, self.recipe, accelerate)

    def require_kind(self, kind: str | None) -> None:
        if kind not in (None, own := kind_of(self.model)):
            raise UserError(
                f"{self.model.__name__} learns from {own} data, not {kind} data.\n"
                f"It takes dataset={_of_kind('dataset', own)}.\n"
                f"This data suits model={_of_kind('model', kind)}."
            )

    def _unsuitable(self, tasks: tuple[str, ...]) -> UserError:
        suitable = " or ".join(f"task={name}" for name in tasks)
        return UserError(f"{self.model.__name__} cannot do task={self.task.name}. Use {suitable}.")


def kind_of(model: Any) -> str:
    """Of the data that a model's class learns from."""
    return model.kind if is_self_fitting(model) else "graph"


def dataset_of(config: Config, trust: bool) -> Dataset:
    """One of ours, or any class or function that gives PyG's `Data` or a dataset of one."""
    node = config.get("dataset")
    if not isinstance(node, dict) or not isinstance(node.get("_target_"), str):
        raise UserError("dataset needs a _target_ that names its class.")
    node = {key: value for key, value in node.items() if key not in ("transforms", *PAIR_FILES)}
    target = find(node["_target_"], "dataset._target_", trust)
    if not trust or (isinstance(target, type) and issubclass(target, Dataset)):
        return constructor(node, "dataset", Dataset, trust)()

    from embedlab.datasets.pyg import PygDataset

    arguments = {key: value for key, value in node.items() if key not in HYDRA_KEYS}
    directed = checked(arguments.get("directed", False), bool, "dataset.directed")
    if "directed" not in inspect.signature(target).parameters:
        arguments.pop("directed", None)
    arguments = checked_arguments(target, arguments, "dataset", trust)
    return PygDataset(target, instantiate(arguments, "dataset", trust), directed)


def self_fitting(node: Config, model: type, trust: bool) -> partial[Any]:
    """A user's own gets a network's training keys too, which it need not take."""
    if not str(node["_target_"]).startswith("embedlab."):
        usual = read_named("model/parts", "network")["model"]
        not_taken = usual.keys() - inspect.signature(model).parameters.keys()
        untouched = {key for key in not_taken if node.get(key) in (usual[key], None, "auto", 0.0)}
        node = {key: value for key, value in node.items() if key not in untouched}
    return constructor(node, "model", Model, trust)


def _transforms(config: Config, trust: bool) -> list[Any]:
    nodes = checked(config["dataset"].get("transforms") or [], list[dict], "dataset.transforms")
    transforms = instantiate(nodes, "dataset.transforms", trust)
    if not all(map(callable, transforms)):
        raise UserError("dataset.transforms must be a list of {_target_: CLASS, ...}.")
    return transforms


def _require_no_early_transform(dataset: Config) -> None:
    """A PyG dataset applies its own `transform` to the whole graph, before any edge is held out."""
    for arguments in (dataset, dataset.get("args") or {}):
        for key in ("transform", "pre_transform"):
            names = {path.rpartition(".")[2] for path in nested_targets(arguments.get(key))}
            if leaking := names - _SAFE_BEFORE_THE_SPLIT:
                raise UserError(
                    f"As the dataset's {key}, {min(leaking)} would see the edges that task=link "
                    "holds out. List it in dataset.transforms, which run after the split."
                )


def _is_chosen(config: Config, key: str) -> bool:
    node = config.get(key) or {}
    if not node.get("_target_") and (others := node.keys() - {"_target_"}):
        raise UserError(f"{key}.{min(others)} is set, but there is no {key}.")
    return bool(node.get("_target_"))


def _optional(config: Config, key: str, base: type, trust: bool) -> partial[Any] | None:
    if not _is_chosen(config, key):
        return None
    return constructor(config[key], key, base, trust, _FILLED_BY_THE_TRAINER)


def _scheduler(node: Config, trust: bool) -> SchedulerSettings:
    node, intervals = dict(node), Literal["epoch", "step"]
    interval = checked(node.pop("interval", "epoch"), intervals, "scheduler.interval")
    final_lr = checked(node.pop("final_lr", None), NonNegative | None, "scheduler.final_lr")
    inner = checked(node.pop("schedulers", []), list[dict], "scheduler.schedulers")
    filled = [*_FILLED_BY_THE_TRAINER, *(["schedulers"] if inner else [])]
    build = constructor(node, "scheduler", torch.optim.lr_scheduler.LRScheduler, trust, filled)
    return SchedulerSettings(build, interval, final_lr, [_scheduler(n, trust) for n in inner])


def _of_kind(group: str, kind: str | None) -> str:
    def kind_named(name: str) -> str | None:
        node = compose([f"{group}={name}"])[group]
        if group == "model":
            return kind_of(model_class(node, trust=True))
        return find(node["_target_"], group, trust=True).kind

    return ", ".join(name for name in choices(group) if kind_named(name) == kind)
