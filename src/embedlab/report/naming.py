"""What a page calls a run's model, data and settings."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from embedlab.config.files import choices, read_named
from embedlab.contracts.values import leaves
from embedlab.runs.run import Run


def title_of(runs: Iterable[Run]) -> str:
    """Such as "gcn on cora", or "gcn, gat on cora"."""
    models, datasets = zip(*((model_name(run), data_name(run)) for run in runs), strict=True)
    return f"{_listed(models)} on {_listed(datasets)}"


def model_name(run: Run) -> str:
    own_class = run.config["model"].get("class_name")
    return (
        f"auto ({run.race['rows'][0]['name']})" if run.race else own_class or _option(run, "model")
    )


def data_name(run: Run) -> str:
    node, option = run.config["dataset"], _option(run, "dataset")
    if path := node.get("path"):
        return _last_part(path)
    if node.get("name") not in (None, _built_in("dataset").get(option, {}).get("name")):
        return str(node["name"])
    return node.get("class_name") or ("data from Python" if option == "memory" else option)


def settings_of(run: Run) -> dict[str, Any]:
    """By their dotted keys, and without those that are not set."""
    return {k: v for k, v in leaves(run.config) if v not in (None, {}, []) and k != "output_dir"}


def shown(value: Any) -> str:
    """As YAML spells it. A path loses its folders, since the page may be passed on."""
    if isinstance(value, bool):
        return str(value).lower()
    return re.sub(
        r"^embedlab\.\w+\.",
        "",
        _last_part(value) if _is_path(value) else without_folders(str(value)),
    )


def shown_side_by_side(values: list[Any]) -> list[str]:
    """Paths keep as many of their last parts as tell them apart."""
    paths = {value: re.split(r"[/\\]", value) for value in values if _is_path(value)}
    kept = 1
    while len({tuple(parts[-kept:]) for parts in paths.values()}) < len(
        set(map(tuple, paths.values()))
    ):
        kept += 1
    return ["/".join(paths[v][-kept:]) if _is_path(v) else shown(v) for v in values]


def without_folders(message: str) -> str:
    """With each absolute path cut to its file's name."""
    return re.sub(r"(?<![^\s'(=])(/|[A-Z]:\\)([^\s/\\:][^/\\:]*[/\\])+", "", message)


def _option(run: Run, group: str) -> str:
    """As typed. A run from a saved config has none, and takes that of the file which fits it."""
    if typed := run.record.get("choices", {}).get(group):
        return typed
    node, files = run.config[group], _built_in(group)
    fitting = [name for name, file in files.items() if file.get("_target_") == node["_target_"]]
    named = [name for name in fitting if files[name].get("name") == node.get("name")]
    return [*named, *fitting, str(node["_target_"]).rpartition(".")[2]][0]


@cache
def _built_in(group: str) -> dict[str, dict[str, Any]]:
    files = {name: read_named(group, name) for name in choices(group)}
    return {name: file.get(group, file) for name, file in files.items()}


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:4]) + f" and {len(distinct) - 4} more" * (len(distinct) > 4)


def _is_path(value: Any) -> bool:
    """A stored config has absolute paths only."""
    return isinstance(value, str) and bool(re.match(r"/.|[A-Z]:[/\\]", value))


def _last_part(path: Any) -> str:
    return str(path).replace("\\", "/").split("/")[-1]
