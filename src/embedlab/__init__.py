"""Fast, paper-exact graph models: `embedlab.train("model=gcn")`, `embedlab.load(RUN)`."""

from __future__ import annotations

import warnings
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedlab.contracts.logged import log
from embedlab.errors import UserError

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from embedlab.runs.run import Run
    from embedlab.studies.reproduction import Reproduction
    from embedlab.studies.search import Search
    from embedlab.studies.sweep import Ranking

# Importing PyG causes this, and there is nothing that a user could do about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)

__all__ = [
    "NeighborSampler",
    "UserError",
    "accelerate",
    "load",
    "load_data",
    "log",
    "reproduce",
    "sweep",
    "train",
    "tune",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name == "accelerate":  # a package that can be called
        return import_module("embedlab.accelerate")
    if name == "NeighborSampler":
        return import_module("embedlab.accelerate.sampler").NeighborSampler
    raise AttributeError(f"module 'embedlab' has no attribute {name!r}")


@contextmanager
def _one_call(overrides: Sequence[str]) -> Iterator[list[str]]:
    """Gives the overrides, with any flag such as `--config-dir=FOLDER` turned into one."""
    from embedlab.config.compose import forget_files
    from embedlab.config.flags import without_flags
    from embedlab.process import exclusive

    with exclusive():
        forget_files()
        yield without_flags(overrides)


def train(*overrides: str, data: Any = None, trust: bool = False) -> Run:
    """Train with the command line's overrides, on `data` if given.

    That is PyG's `Data` or `HeteroData`, the three parts that `RandomLinkSplit` gives, a pandas
    DataFrame or a dict of them. `trust` lets a saved config build classes from any package.
    """
    from embedlab import pipeline

    with _one_call(overrides) as settings:
        return pipeline.train(settings, data, trust)


def load(folder: str | PathLike[str], trust: bool = False, device: str = "cpu") -> Run:
    """Open a finished run, to predict on `device`, whichever it was trained on.

    Without `trust`, it can name no class from outside embedlab, torch and PyG.
    """
    from embedlab.opening import open_run

    return open_run(folder, trust, device)


def load_data(*overrides: str) -> Any:
    """A dataset as a PyG `Data` or `HeteroData`: `load_data("dataset=movielens")`."""
    from embedlab import pipeline
    from embedlab.config.compose import compose

    with _one_call(overrides) as settings:
        if compose(settings)["dataset"].get("transforms"):
            raise UserError("dataset.transforms are applied in training, after the split.")
        return pipeline.load_data(settings, pipeline.DataCache()).data.to_pyg()


def sweep(*overrides: str, trust: bool = False) -> Ranking:
    """Train every combination of the listed values: `sweep("model.hidden=16,64", "runs=10")`."""
    from embedlab.studies import sweep

    with _one_call(overrides) as settings:
        return sweep.sweep(settings, trust)


def tune(*overrides: str, trust: bool = False) -> Search:
    """Search on validation, and test the winner: `tune("model=gcn", "trials=50")`."""
    from embedlab.studies import search

    with _one_call(overrides) as settings:
        return search.tune(settings, trust)


def reproduce(*overrides: str) -> Reproduction:
    """Run a paper's table: `reproduce("table=gcn_table2")`."""
    from embedlab.studies import tables

    with _one_call(overrides) as settings:
        result = tables.reproduce(settings)
    if result.table.figure and (result.folder / "table.csv").exists():
        write_report(result.folder)
    return result


def write_report(
    folder: str | PathLike[str] | Sequence[str | PathLike[str]],
    highlight: Sequence[str] = (),
    tsne_3d: bool = False,
    format: str = "png",
    trust: bool = False,
    out: str | PathLike[str] | None = None,
) -> Path:
    """Write report.html and figures of a run or a study, or of a list of runs to compare.

    They go into the folder `out`. By default that is the run's own, and for a comparison a new
    one. Returns the page.
    """
    from embedlab.report import write

    given = [folder] if isinstance(folder, str | PathLike) else folder
    folders = [Path(path).expanduser().absolute() for path in given]
    names = [highlight] if isinstance(highlight, str) else list(map(str, highlight))
    target = None if out is None else Path(out).expanduser().absolute()
    return write.write_report(folders, names, tsne_3d, format, trust, target)
