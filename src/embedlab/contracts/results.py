"""What training produces, and where the trainer keeps unfinished work."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from embedlab.contracts.logger import LoggedRun

Arrays = dict[str, np.ndarray]
Series = dict[str, list[float]]
Curves = dict[str, list[float | None]]  # by epoch; None where a value was not logged


@dataclass(frozen=True)
class Baseline:
    """Test scores to compare with a model's. `examples` is the test part's effective size."""

    name: str
    test: Series
    examples: int


@dataclass(frozen=True)
class Evaluation:
    """Scores by metric, and what queries and the report will need."""

    val: Series
    test: Series
    outputs: Arrays = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """One seed, trained and scored. `kept_epoch`, counted from 1, is the epoch of `weights`."""

    seed: int
    history: Curves
    kept_epoch: int
    weights: Arrays
    evaluation: Evaluation
    evaluate_seconds: float


class Workspace(Protocol):
    """The run folder, as the trainer sees it while it works on one split."""

    def checkpoint_file(self, seeds: range) -> Path: ...

    def logged_run(self, seed: int, first_epoch: int) -> LoggedRun: ...
