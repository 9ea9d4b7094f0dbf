"""One seed's way through training: its history, its best epoch, and when it stops."""

import math
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from embedlab.contracts.results import Series, badness
from embedlab.contracts.values import Count
from embedlab.errors import UserError


class EarlyStopping(Struct, frozen=True, forbid_unknown_fields=True):
    rule: Literal["patience", "window"]
    patience: Count

    def is_due(self, scores: list[float], best_epoch: int) -> bool:
        """Whether to stop, given each epoch's score so far, where lower is better."""
        if self.rule == "patience":
            return len(scores) - best_epoch >= self.patience
        # Kipf and Welling's code: with a patience of 10, the first check follows epoch 12.
        window = scores[-self.patience - 1 : -1]
        return len(scores) > self.patience + 1 and scores[-1] > sum(window) / self.patience


@dataclass
class Course:
    """Epochs count from 1. Without validation, the best epoch is the latest."""

    seed: int
    history: Series = field(default_factory=dict)
    scores: list[float] = field(default_factory=list)
    epochs: int = 0
    best_epoch: int = 0
    finished: bool = False

    def record(self, row: dict[str, float], monitor: str) -> None:
        """Add an epoch: `loss`, and `val_` scores if there is a validation part."""
        self.epochs += 1
        for name, value in row.items():
            if not math.isfinite(value):
                raise UserError(
                    f"Training diverged: {name} is {value} at epoch {self.epochs} of seed "
                    f"{self.seed}, so no result was saved. Try a lower model.lr."
                )
            self.history.setdefault(name, []).append(value)
        if len(row) > 1:
            if f"val_{monitor}" not in row:
                known = ", ".join(name.removeprefix("val_") for name in row if name != "loss")
                raise UserError(f"trainer.monitor={monitor} is not one of this task's: {known}.")
            self.scores.append(badness(monitor, row[f"val_{monitor}"]))
        if len(self.scores) < 2 or self.scores[-1] < self.scores[self.best_epoch - 1]:
            self.best_epoch = self.epochs
