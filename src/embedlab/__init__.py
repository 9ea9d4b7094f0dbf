"""Fast, paper-exact graph models: `embedlab.train("model=gcn")`, `embedlab.load(RUN)`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedlab.errors import UserError

if TYPE_CHECKING:
    from collections.abc import Sequence
    from os import PathLike

    from embedlab.runs.run import Run
    from embedlab.studies.search import Search
    from embedlab.studies.sweep import Ranking
    from embedlab.studies.tables import Reproduction

__all__ = ["UserError", "load", "load_data", "reproduce", "sweep", "train", "tune", "write_report"]


def train(*overrides: str, data: Any = None, trust: bool = False) -> Run:
    """Train with the command line's overrides, on `data` (PyG's `Data` or `HeteroData`) if given.

    `trust` lets a saved config build classes from outside embedlab and `torch_geometric.nn`.
    """
    from embedlab import pipeline

    return pipeline.train(overrides, data, trust)


def load(folder: str | PathLike[str], trust: bool = False, device: str = "cpu") -> Run:
    """Open a finished run, to predict on `device`, whichever it was trained on.

    Without `trust`, it can name no class from outside embedlab and PyG.
    """
    from embedlab.opening import open_run

    return open_run(folder, trust, device)


def load_data(*overrides: str) -> Any:
    """A dataset as a PyG `Data` or `HeteroData`: `load_data("dataset=movielens")`."""
    from embedlab import pipeline

    return pipeline.load_data(overrides, pipeline.DataCache()).data.to_pyg()


def sweep(*overrides: str, trust: bool = False) -> Ranking:
    """Train every combination of the listed values: `sweep("model.hidden=16,64", "runs=10")`."""
    from embedlab.studies import sweep

    return sweep.sweep(overrides, trust)


def tune(*overrides: str, trust: bool = False) -> Search:
    """Search on validation, and test the winner: `tune("model=gcn", "trials=50")`."""
    from embedlab.studies import search

    return search.tune(overrides, trust)


def reproduce(*overrides: str) -> Reproduction:
    """Run a paper's table: `reproduce("table=gcn_table2")`."""
    from embedlab.studies import tables

    result = tables.reproduce(overrides)
    if result.table.figure:
        write_report(result.folder)
    return result


def write_report(
    folder: str | PathLike[str],
    highlight: Sequence[str] = (),
    tsne_3d: bool = False,
    format: str = "png",
    trust: bool = False,
) -> Path:
    """Write report.html and figures into the folder of a run or a study. Returns the page."""
    from embedlab.report import write

    names = [highlight] if isinstance(highlight, str) else list(map(str, highlight))
    return write.write_report(Path(folder).expanduser().absolute(), names, tsne_3d, format, trust)
