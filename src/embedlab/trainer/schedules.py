"""How the learning rate changes over `trainer.epochs`."""

import math
from dataclasses import dataclass

from embedlab.contracts.model import Schedule
from embedlab.contracts.values import NonNegative


@dataclass(frozen=True)
class Constant(Schedule):
    def rate(self, initial: float, progress: float) -> float:
        return initial


@dataclass(frozen=True)
class Linear(Schedule):
    final_lr: NonNegative

    def rate(self, initial: float, progress: float) -> float:
        return initial + (min(self.final_lr, initial) - initial) * progress


class Cosine(Linear):
    def rate(self, initial: float, progress: float) -> float:
        return super().rate(initial, (1 - math.cos(math.pi * progress)) / 2)
