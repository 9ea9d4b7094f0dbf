"""Refusing another run's weights or vectors, if that run learned from what is held out here."""

from pathlib import Path
from typing import Any

import numpy as np

from embedlab.config.files import Config
from embedlab.console import log
from embedlab.errors import UserError
from embedlab.runs import files

_WITHOUT_LABELS = "link", "probe"


def require_unseen_by_init(folder: Path, task: Config, split: Any) -> None:
    """`folder` holds a run on the same data."""
    theirs = files.read_config(folder)["task"]
    if theirs["name"] in _WITHOUT_LABELS and task["name"] not in ("link", "rating"):
        return
    stored = _split_of(folder)
    if stored != split.fingerprint if stored else theirs != task:
        raise UserError(
            f"init={folder} was trained on another split of this data, so it has seen some of "
            "what is held out here. Use the same task settings, and one split."
        )


def require_unseen_by_vectors(folder: Path, task: Config, split: Any, names: list[str]) -> None:
    """`folder` holds the run whose vectors are the features of the nodes with these `names`."""
    if (kind := files.read_record(folder)["kind"]) == "graphs":
        raise UserError(f"dataset.features={folder} has vectors of whole graphs, and not of nodes.")
    if kind != "graph":
        return
    if task.get("inductive"):
        raise UserError(
            f"The vectors of dataset.features={folder} were made on the whole graph, with the "
            "nodes that task.inductive holds out."
        )
    theirs, their_names = (
        files.read_config(folder)["task"],
        files.read_json(folder / files.NAMES)["names"],
    )
    if their_names == names and _split_of(folder) == split.fingerprint:
        return
    some_edges = np.stack(split.train.adjacency.tocoo().coords, 1)[:: 1 + len(names) // 100]
    if 10 * _edges_in(folder, their_names, some_edges, names) < len(some_edges):
        log.warning(f"{folder.name} was trained on other edges. Are its nodes the same as these?")
    if task["name"] == "link":
        if seen := _edges_in(folder, their_names, split.held_out_edges(), names):
            raise UserError(
                f"dataset.features={folder} has seen {seen:,} of the edges that are held out here. "
                "Train it with task=link and the same task settings, and use one split."
            )
    elif theirs["name"] not in _WITHOUT_LABELS:
        raise UserError(
            f"dataset.features={folder} learned from labels on another split, which may be held "
            "out here. Use the same task settings and one split, or a run that saw no labels."
        )


def _split_of(folder: Path) -> str | None:
    """The fingerprint of the split on which the run's kept model was trained."""
    best = files.read_metrics(folder)["best"]["split"]
    seeds = files.read_json(folder / files.HISTORY, list)
    return next(seed for seed in seeds if seed["split"] == best).get("split_fingerprint")


def _edges_in(folder: Path, their_names: list[str], ends: np.ndarray, names: list[str]) -> int:
    graph = files.adjacency_in(files.read_arrays(folder / files.DATA), len(their_names))
    rows = {name: row for row, name in enumerate(their_names)}
    theirs = np.array([rows.get(name, -1) for name in names])[ends]
    first, second = theirs[(theirs >= 0).all(1)].T
    return int(np.count_nonzero((graph + graph.T)[first, second])) if len(first) else 0
