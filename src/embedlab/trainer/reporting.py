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
    """One bar over every epoch of every seed. With no seeds, it shows nothing."""

    def __init__(self, seeds: int, epochs: int) -> None:
        self.epochs = epochs
        layout = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self.bar = progress_bar(total=seeds * epochs, bar_format=layout) if seeds else None
        self.shown: dict[int, float] = {}

    def advance(self, course: Course) -> None:
        if self.bar and not self.bar.disable:
            latest = {name: values[-1] for name, values in course.history.items()}
            self.bar.set_postfix(latest, refresh=False)
            self.reach(course.seed, course.epochs)

    def finish(self, seed: int) -> None:
        self.reach(seed, self.epochs)

    def close(self) -> None:
        if self.bar:
            self.bar.close()

    def reach(self, seed: int, epochs: float) -> None:
        if self.bar:
            self.bar.update(min(epochs - self.shown.get(seed, 0), self.bar.total - self.bar.n))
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
