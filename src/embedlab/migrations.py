"""Bringing what an earlier release stored up to today's format.

A key that was added later gets the value that gives the old behaviour.
"""

from copy import deepcopy
from typing import Any

from embedlab.errors import UserError

FORMAT = 2

Config = dict[str, Any]

# Format 1 named a class by its file, and format 2 names it by its package.
_FILES_OF_FORMAT_1 = {
    "models": "appnp ease embedding_bag gat gcn gcnii grand hetero_link label_propagation lightgcn "
    "node2vec_pyg popularity pyg sage_link sgc skipgram",
    "datasets": "builtin edges generated imdb movielens planetoid published pyg ratings "
    "seealsology texts",
    "tasks": "classify link probe recommend",
    "trainer": "loop optimizers schedules",
}
_NETWORKS = {"APPNP", "GAT", "GCN", "GCNII", "GRAND", "PygModel", "SGC"}
_RECOMMENDERS = {"EASE", "HeteroLink", "LightGCN", "Popularity", "SageLink"}
# By group and class. One that is null by default needs no entry.
_LATER_KEYS: dict[str, dict[str, Config]] = {
    "task": {"embedlab.tasks.Classify": {"inductive": False}},
    "model": {
        "embedlab.models.BagClassifier": {
            "characters": False,
            "ratio_power": 1.0,
            "idf_power": 0.0,
        },
        "embedlab.models.HeteroLink": {
            "path_neighbours": 0,
            "path_ridge": 20.0,
            "path_powers": {"users": 0.25, "items": 0.0, "history": 0.0},
            "als_rank": 20,
            "als_share": 0.0,
        },
    },
}


def require_known(found: Any, what: object) -> None:
    if found not in range(1, FORMAT + 1):
        raise UserError(
            f"{what} has format {found}, and this embedlab reads formats up to {FORMAT}. "
            "Upgrade embedlab to open it."
        )


def stored_config(config: Config, origin: object) -> Config:
    """The one way in for a stored config, whichever release wrote it."""
    config = deepcopy(config)
    require_known(config.pop("format", 1), origin)
    config = from_format_1(config)
    for group, keys in _LATER_KEYS.items():
        if isinstance(node := config.get(group), dict):
            _fill(node, keys.get(str(node.get("_target_")), {}))
    if isinstance(node := config.get("trainer"), dict) and isinstance(node.get("sampling"), dict):
        _fill(node["sampling"], {"min_steps": 1, "sampler": "pyg", "scoring": "sampled"})
    return config


def from_format_1(config: Config) -> Config:
    """Part by part, so that it also serves a user's YAML file that was copied from that release."""
    old = {key: name for key, node in config.items() if (name := _rename(node))}
    if "model" in old:
        _model(old["model"], config["model"])
    if "dataset" in old or ("trainer" in old and isinstance(config.get("dataset"), dict)):
        _fill(config["dataset"], {"transforms": []} | _DATASET_KEYS.get(old.get("dataset", ""), {}))
    if "dataset" in old and old.get("model") == "GCN":
        _chebyshev(config["model"], config["dataset"])
    if "task" in old:
        _task(old["task"], config["task"], old.get("model"), old.get("dataset"))
    if "optimizer" in old:
        is_decoupled = config["optimizer"].pop("decoupled", False)
        config["optimizer"]["_target_"] = f"torch.optim.{old['optimizer']}{'W' * is_decoupled}"
    if "scheduler" in old:
        config["scheduler"] |= _SCHEDULERS[old["scheduler"]]
    if "trainer" in old:
        _fill(config["trainer"], {"clip_grad_norm": None, "precision": "fp32", "accelerate": True})
        _fill(config, {"logger": {"_target_": None}, "init": None})
    return config


def metrics(stored: Config, details: Config) -> Config:
    """Format 1 had a baseline only for recommenders, among the best seed's details."""
    baseline = None
    if scores := details.get("baseline"):
        test = {
            name: {"mean": value, "std": 0.0, "values": [value]} for name, value in scores.items()
        }
        baseline = {"name": "the item's mean" if details["stars"] else "popularity", "test": test}
    styles = {name: metric_style(name) for name in stored["val"] | stored["test"]}
    return stored | {"baseline": baseline, "styles": styles, "warnings": []}


def metric_style(name: str) -> dict[str, bool]:
    """Format 1 knew each metric's direction by its name."""
    is_error = name in ("loss", "rmse", "mae")
    return {"higher_is_better": not is_error, "percent": not is_error}


_DATASET_KEYS: dict[str, Config] = {
    "Edges": {"unlabelled": []},
    "OwnTexts": {"unlabelled": []},
    "OwnRatings": {"day_first": None},
}
_SCHEDULERS: dict[str, Config] = {
    "Constant": {"_target_": None},
    "Linear": {
        "_target_": "torch.optim.lr_scheduler.LinearLR",
        "start_factor": 1.0,
        "interval": "step",
    },
    "Cosine": {"_target_": "torch.optim.lr_scheduler.CosineAnnealingLR", "interval": "step"},
}


def _rename(node: Any) -> str | None:
    """Give a format 1 part today's `_target_`, and return its class's name."""
    match str(node.get("_target_")).split(".") if isinstance(node, dict) else None:
        case ["embedlab", package, file, name] if (
            file in _FILES_OF_FORMAT_1.get(package, "").split()
        ):
            node["_target_"] = f"embedlab.{package}.{name}"
            return name
    return None


def _fill(node: Config, values: Config) -> None:
    for key, value in values.items():
        node.setdefault(key, deepcopy(value))


def _model(name: str, node: Config) -> None:
    _fill(node, _LATER_KEYS["model"].get(node["_target_"], {}))
    if name not in _NETWORKS:
        return
    _fill(node, {"conv_decay": None, "decay_first_layer_only": name == "GCN"})
    _fill(node, {"edge_scaling": "none", "node_vectors": None})
    if name == "PygModel":  # these three went only to classes that took them
        names = {"hidden_channels": "hidden", "num_layers": "layers", "dropout": "dropout"}
        node["args_if_taken"] = {argument: node.get(key) for argument, key in names.items()}
        node |= {"_target_": None, "node_vectors": node.get("hidden")} | dict.fromkeys(
            names.values()
        )


def _chebyshev(model: Config, dataset: Config) -> None:
    """Format 1 computed the Laplacian's largest eigenvalue, where PyG's layer takes it to be 2."""
    if model.get("propagation") == "chebyshev":
        transform = "torch_geometric.transforms.LaplacianLambdaMax"
        dataset["transforms"].append({"_target_": transform, "normalization": "sym"})


def _task(name: str, node: Config, model: str | None, dataset: str | None) -> None:
    _fill(node, {"name": name.lower(), "main_metric": "auto", "metrics": {}})
    if name in ("Classify", "Probe"):
        _fill(node, {"check_labels": True})
    if name == "Link":
        has_dislikes = model in _RECOMMENDERS and dataset in ("OwnRatings", "InMemory", None)
        _fill(node, {"keep_connected": model not in _RECOMMENDERS})
        _fill(node, {"min_rating": None if has_dislikes else "auto"})
