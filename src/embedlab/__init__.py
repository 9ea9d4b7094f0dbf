"""Fast, paper-exact graph models: `embedlab.train("model=gcn")`, `embedlab.load(RUN)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from embedlab.errors import UserError

if TYPE_CHECKING:
    from os import PathLike

    from embedlab.runs.run import Run

__all__ = ["UserError", "load", "train"]


def train(*overrides: str, data: Any = None, trust: bool = False) -> Run:
    """Train with the command line's overrides, on `data` (a PyG `Data`) if it is given.

    `trust` lets `resume=RUN` build classes from outside embedlab and `torch_geometric.nn`.
    """
    from embedlab import pipeline

    return pipeline.train(overrides, data, trust)


def load(folder: str | PathLike[str]) -> Run:
    """Open a finished run. Nothing in the folder is executed."""
    from embedlab.runs.run import Run

    return Run(folder)
