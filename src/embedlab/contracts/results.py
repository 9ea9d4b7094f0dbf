"""What training produces, and where the trainer keeps unfinished work."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

Arrays = dict[str, np.ndarray]
Series = dict[str, list[float]]


def badness(metric: str, value: float) -> float:
    """The value, signed so that lower is better."""
    return value if metric in ("loss", "rmse", "mae") else -value


@dataclass(frozen=True)
class Evaluation:
    """Scores by metric, the main metric first, and what queries and the report will need."""

    val: Series
    test: Series
    outputs: Arrays = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """One seed, trained and scored. `kept_epoch`, counted from 1, is the epoch of `weights`."""

    seed: int
    history: Series
    kept_epoch: int
    weights: Arrays
    evaluation: Evaluation
    evaluate_seconds: float


class Checkpoint(NamedTuple):
    arrays: Arrays
    notes: Any


class Workspace(Protocol):
    """The run folder, as the trainer sees it while it works on one split."""

    def save_checkpoint(self, seeds: range, checkpoint: Checkpoint) -> None: ...

    def load_checkpoint(self, seeds: range) -> Checkpoint | None: ...

    def log_folder(self, seed: int) -> Path: ...
