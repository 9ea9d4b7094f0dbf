"""A finished run."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from embedlab.errors import UserError, suggest
from embedlab.runs import files

Answer = dict[str, Any]


class Run:
    """Queries use the seed that was best on validation."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.record = files.read_record(self.folder)
        if not (self.folder / files.METRICS).exists():
            raise UserError(f"{folder} is unfinished. Continue it with: train resume={folder}")
        self.metrics: dict[str, Any] = files.read_json(self.folder / files.METRICS, dict)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @cached_property
    def config(self) -> dict[str, Any]:
        return files.read_config(self.folder)

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """For each split and seed: its scores, its kept epoch, and its `history` by epoch."""
        return files.read_json(self.folder / files.HISTORY, list)

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        return files.read_arrays(self.folder / files.WEIGHTS)

    @property
    def names(self) -> list[str]:
        """Row `i` of `embeddings` belongs to `names[i]`."""
        return self._names["names"]

    @property
    def classes(self) -> list[str]:
        return self._names["classes"]

    @cached_property
    def embeddings(self) -> np.ndarray | None:
        return self._output("embeddings")

    def predict(
        self, inputs: str | int | Iterable[str | int] | None = None, top: int | None = None
    ) -> list[Answer]:
        """`input`, `label` and `probability` for each named node, or for every node.

        Gives the `top` likeliest labels. By default that is one; where a node can have several,
        also every other with a probability of a half or more.
        """
        return list(self.predictions(inputs, top))

    def predictions(
        self, inputs: str | int | Iterable[str | int] | None = None, top: int | None = None
    ) -> Iterator[Answer]:
        """As `predict`, one answer at a time."""
        probabilities = self._probabilities
        if top is not None and top < 1:
            raise UserError("top must be at least 1.")
        if isinstance(inputs, str | int | np.integer):
            inputs = [inputs]
        rows = range(len(self.names)) if inputs is None else [self._row(name) for name in inputs]
        for row in rows:
            shares = probabilities[row]
            several = self._names["multilabel"] and int((shares >= 0.5).sum())
            for label in np.argsort(-shares, kind="stable")[: top or several or 1]:
                yield {
                    "input": self.names[row],
                    "label": self.classes[label],
                    "probability": float(shares[label]),
                }

    @cached_property
    def _probabilities(self) -> np.ndarray:
        probabilities = self._output("probabilities")
        if probabilities is None:
            raise UserError("This run has no classes to predict: it was trained without labels.")
        return probabilities

    @cached_property
    def _names(self) -> dict[str, Any]:
        return files.read_json(self.folder / files.NAMES, dict)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def _row(self, name: str | int) -> int:
        text = str(name).strip()
        if text not in self._rows:
            hint = suggest(text, self.names) or f" Its names look like {self.names[0]!r}."
            raise UserError(f"This run has nothing named {text!r}.{hint}")
        return self._rows[text]

    def _output(self, name: str) -> np.ndarray | None:
        return files.read_arrays(self.folder / files.OUTPUTS, name).get(name)
