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
from embedlab.contracts.graphs import TrainingGraphs
from embedlab.contracts.model import GradientModel, Model
from embedlab.contracts.task import NetworkSplit, PairSplit, Split, Task
from embedlab.contracts.values import NonNegative
from embedlab.errors import UserError
from embedlab.networks.recipe import Recipe
from embedlab.runs.files import is_run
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
        self.transforms = transforms_of(config, trust)

        self.task = constructor(config.get("task"), "task", Task, trust)()
        self.require_kind(self.dataset.kind)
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
            raise self._unsuitable(("classify", "regress", "link"))
        return partial(network_model(self.recipe, split), split, self.recipe, accelerate)

    def require_kind(self, kind: str | None) -> None:
        if kind == "graphs" and self.is_network:
            if self.task.name in ("link", "probe", "rating"):
                raise UserError("A dataset of many graphs takes task=classify or task=regress.")
        elif kind not in (None, own := kind_of(self.model)):
            raise UserError(
                f"{self.model.__name__} learns from {own} data, not {kind} data.\n"
                f"It takes dataset={_of_kind('dataset', own)}.\n"
                f"This data suits model={'gnn' if kind == 'graphs' else _of_kind('model', kind)}."
            )

    def _unsuitable(self, tasks: tuple[str, ...]) -> UserError:
        suitable = " or ".join(f"task={name}" for name in tasks)
        return UserError(f"{self.model.__name__} cannot do task={self.task.name}. Use {suitable}.")


def network_model(recipe: Recipe, split: Any) -> Callable[..., Model]:
    """The class that joins a plain network to this kind of split."""
    from embedlab.networks.graphs_model import GraphsModel
    from embedlab.networks.link_model import LinkModel
    from embedlab.networks.node_model import NodeModel

    if not recipe.training.link_decoder:
        return GraphsModel if isinstance(split.train, TrainingGraphs) else NodeModel
    if not isinstance(split, PairSplit):
        raise UserError("model.link_decoder applies to task=link.")
    return LinkModel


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
    node = _without_general_keys(node, target, trust)
    if not trust or (isinstance(target, type) and issubclass(target, Dataset)):
        return constructor(node, "dataset", Dataset, trust)()

    from embedlab.datasets.pyg import PygDataset

    arguments = {key: value for key, value in node.items() if key not in HYDRA_KEYS}
    directed = checked(arguments.get("directed", False), bool, "dataset.directed")
    if "directed" not in inspect.signature(target).parameters:
        arguments.pop("directed", None)
    arguments = checked_arguments(target, arguments, "dataset", trust)
    return PygDataset(target, instantiate(arguments, "dataset", trust), directed)


def _without_general_keys(node: Config, target: Any, trust: bool) -> Config:
    """`features`, `text` and `text_encoder` reach only a dataset that reads tables of its own."""
    node, taken = dict(node), inspect.signature(target).parameters
    if node.get("text_encoder") and not trust:
        raise UserError(
            f"This run names the text encoder {node['text_encoder']}, and loading it may run its "
            "code. If you trust where the run came from, add --trust."
        )
    uses_names = node.get("text") == "names"
    if node.get("text_encoder") and not uses_names and "text_encoder" not in taken:
        raise UserError("dataset.text_encoder has no text to encode. Add dataset.text=names.")
    if is_run(node.get("features")):
        del node["features"]
    if "text" not in taken and node.get("text") in ("names", "none", "auto"):
        del node["text"]
    if "text_encoder" not in taken:
        node.pop("text_encoder", None)
    if node.get("features") and "features" not in taken:
        raise UserError(
            f"dataset.features={node['features']} is not a run folder. "
            "For a table of features, use dataset=edges."
        )
    general = "features", "text", "text_encoder"
    return {key: value for key, value in node.items() if value is not None or key not in general}


def self_fitting(node: Config, model: type, trust: bool) -> partial[Any]:
    """A user's own gets a network's training keys too, which it need not take."""
    if not str(node["_target_"]).startswith("embedlab."):
        usual = read_named("model/parts", "network")["model"]
        not_taken = usual.keys() - inspect.signature(model).parameters.keys()
        untouched = {key for key in not_taken if node.get(key) in (usual[key], None, "auto", 0.0)}
        node = {key: value for key, value in node.items() if key not in untouched}
    return constructor(node, "model", Model, trust)


def transforms_of(config: Config, trust: bool) -> list[Any]:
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
