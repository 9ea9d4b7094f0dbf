"""One seed's way through training: its scores by epoch, its best epoch, and when it stops."""

import math
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from embedlab.contracts.metric import MetricStyle
from embedlab.contracts.results import Curves
from embedlab.contracts.values import Count
from embedlab.errors import UserError

_CLEAR_FALL = 0.1  # of a loss; a smaller one may be noise


class EarlyStopping(Struct, frozen=True, forbid_unknown_fields=True):
    rule: Literal["patience", "window"]
    patience: Count

    def is_due(self, history: "History") -> bool:
        scores = history.monitored
        if self.rule == "patience":
            return history.epochs - history.hopeful_epoch >= self.patience
        # Kipf and Welling's code: with a patience of 10, the first check follows epoch 12.
        window = scores[-self.patience - 1 : -1]
        return len(scores) > self.patience + 1 and scores[-1] > sum(window) / self.patience


@dataclass
class History:
    """Epochs count from 1. Without validation, the best epoch is the latest.

    `monitored` holds the followed score, signed so that lower is better. Patience counts from
    `hopeful_epoch`: the best one, or a later one at which the model may still have been learning.
    """

    seed: int
    curves: Curves = field(default_factory=dict)
    monitored: list[float] = field(default_factory=list)
    epochs: int = 0
    best_epoch: int = 0
    hopeful_epoch: int = 0
    finished: bool = False

    def record(
        self,
        row: dict[str, float],
        monitor: str,
        styles: dict[str, MetricStyle],
        must_learn: bool,
        breaks_ties: bool = False,
    ) -> None:
        """Add an epoch: `loss`, logged values, and `val_` scores if there is a validation part.

        `must_learn` guards against stopping on, or keeping, a model that has not learned yet.
        With `breaks_ties`, of two epochs with the same score, that with the lower loss is better.
        """
        self.epochs += 1
        for name in ("loss", "val_loss", f"val_{monitor}"):
            if not math.isfinite(row.get(name, 0)):
                raise UserError(
                    f"Training diverged: {name} is {row[name]} at epoch {self.epochs} of seed "
                    f"{self.seed}, so no result was saved. Try a lower model.lr."
                )
        for name in self.curves | row:
            value = row.get(name, math.nan)
            curve = self.curves.setdefault(name, [None] * (self.epochs - 1))
            curve.append(value if math.isfinite(value) else None)
        if known := [name for name in styles if f"val_{name}" in row]:
            if monitor not in known:
                there = ", ".join(known)
                raise UserError(f"trainer.monitor={monitor} is not one of this task's: {there}.")
            self.monitored.append(styles[monitor].as_loss(row[f"val_{monitor}"]))
        if len(self.monitored) < 2:
            is_best = is_hopeful = True
        elif must_learn and "val_loss" in row:
            is_best = self._has_learned_more(monitor, known[0], styles[known[0]])
            has_begun = self._has_fallen("loss", 1) or self._has_fallen("val_loss", 1)
            is_hopeful = is_best or not has_begun or self.monitored[-1] < min(self.monitored[:-1])
        else:
            is_best = is_hopeful = self.monitored[-1] < self.monitored[self.best_epoch - 1]
            if breaks_ties and self.monitored[-1] == self.monitored[self.best_epoch - 1]:
                losses = self.curves.get("val_loss", [0] * self.epochs)
                is_best = (losses[-1] or 0) < (losses[self.best_epoch - 1] or 0)
        if is_best:
            self.best_epoch = self.epochs
        if is_hopeful:
            self.hopeful_epoch = self.epochs

    def latest(self) -> dict[str, float]:
        return {name: v for name, curve in self.curves.items() if (v := curve[-1]) is not None}

    def _has_learned_more(self, monitor: str, main: str, style: MetricStyle) -> bool:
        """Than at the best epoch so far. `main` is the task's main metric."""
        # An AUC can be perfect while every answer is still the commonest class.
        if self._has_fallen("val_loss", self.best_epoch):
            return True
        if monitor == "loss" and not _is_clearly_lower(min(self.monitored), self.monitored[0]):
            # Such a flat loss is mostly noise, and can rise while the answers still improve.
            best, latest = (self.curves[f"val_{main}"][at] for at in (self.best_epoch - 1, -1))
            return best is None or latest is None or style.as_loss(latest) <= style.as_loss(best)
        return self.monitored[-1] < self.monitored[self.best_epoch - 1]

    def _has_fallen(self, loss: str, since_epoch: int) -> bool:
        earlier, latest = self.curves[loss][since_epoch - 1], self.curves[loss][-1]
        assert earlier is not None and latest is not None
        return _is_clearly_lower(latest, earlier)


def _is_clearly_lower(loss: float, than: float) -> bool:
    return loss < than - _CLEAR_FALL * abs(than)
