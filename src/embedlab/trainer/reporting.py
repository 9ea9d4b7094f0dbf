"""What the trainer shows while it works."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from embedlab.console import count, progress_bar
from embedlab.contracts.model import Model
from embedlab.trainer.course import Course


def summarize(model: Model) -> str:
    """'GCN, 23,040 parameters (convs.0.weight 1433x16, convs.1.weight 16x7)'."""
    parameters = dict(model.named_parameters())
    shapes = [f"{name} {'x'.join(map(str, p.shape))}" for name, p in parameters.items()]
    if len(shapes) > 6:
        shapes[3:-2] = [f"{len(shapes) - 5} more"]
    total = count(sum(p.numel() for p in parameters.values()), "parameter")
    return f"{type(model).__name__}, {total}" + (f" ({', '.join(shapes)})" if shapes else "")


class Progress:
    """One bar over every epoch of every seed."""

    def __init__(self, seeds: int, epochs: int) -> None:
        self.epochs = epochs
        self.bar = progress_bar(total=seeds * epochs, unit="epoch", desc="Training")
        self.shown: dict[int, int] = {}

    def advance(self, course: Course) -> None:
        if not self.bar.disable:
            latest = {name: values[-1] for name, values in course.history.items()}
            self.bar.set_postfix(latest, refresh=False)
            self._reach(course.seed, course.epochs)

    def finish(self, seed: int) -> None:
        self._reach(seed, self.epochs)

    def close(self) -> None:
        self.bar.close()

    def _reach(self, seed: int, epochs: int) -> None:
        self.bar.update(epochs - self.shown.get(seed, 0))
        self.shown[seed] = epochs


@contextmanager
def tensorboard(folder: Path, course: Course) -> Iterator[Any]:
    """A function that logs the course's latest epoch."""
    from torch.utils.tensorboard import SummaryWriter

    def write() -> None:
        for name, values in course.history.items():
            writer.add_scalar(name, values[-1], course.epochs)

    # Purging hides what an interrupted attempt logged after its last checkpoint.
    with SummaryWriter(str(folder), purge_step=course.epochs + 1) as writer:
        yield write
