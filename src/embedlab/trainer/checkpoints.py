"""Saving and restoring a cohort between epochs."""

import time
from dataclasses import asdict

import torch

from embedlab.contracts.model import Tensors
from embedlab.contracts.results import Arrays, Checkpoint, Workspace
from embedlab.trainer.cohorts import Cohort
from embedlab.trainer.course import Course


def to_arrays(tensors: Tensors) -> Arrays:
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}


class Checkpoints:
    """Holds each seed's course and the weights kept for it so far, and saves them now and then."""

    def __init__(
        self, cohort: Cohort, seeds: range, workspace: Workspace | None, seconds: float
    ) -> None:
        self.cohort, self.seeds, self.workspace, self.seconds = cohort, seeds, workspace, seconds
        self.courses = [Course(seed) for seed in seeds]
        self.kept: list[Tensors] = [{} for _ in seeds]
        if saved := workspace and workspace.load_checkpoint(seeds):
            self._restore(saved)
        self.due = time.monotonic() + seconds

    def save_if_due(self) -> None:
        started = time.monotonic()
        if started < self.due or self.workspace is None:
            return
        tensors = self.cohort.state() | {
            f"kept/{member}/{name}": tensor
            for member, weights in enumerate(self.kept)
            for name, tensor in weights.items()
        }
        notes = [asdict(course) for course in self.courses]
        self.workspace.save_checkpoint(self.seeds, Checkpoint(to_arrays(tensors), notes))
        now = time.monotonic()
        # A large model saves less often, so that saving stays a twentieth of the time.
        self.due = now + (max(self.seconds, 20 * (now - started)) if self.seconds else 0)

    def _restore(self, saved: Checkpoint) -> None:
        self.courses = [Course(**notes) for notes in saved.notes]
        for name, tensor in self.cohort.state().items():
            # A GPU stacks even a single seed, and its checkpoint may be resumed on a CPU.
            tensor.copy_(torch.from_numpy(saved.arrays[name]).view(tensor.shape))
        for key, array in saved.arrays.items():
            if key.startswith("kept/"):
                _, member, name = key.split("/", 2)
                self.kept[int(member)][name] = torch.from_numpy(array)
