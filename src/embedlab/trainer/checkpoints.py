"""Saving and restoring a learner between epochs, and within long ones."""

import time
from dataclasses import asdict
from typing import Any

import torch

from embedlab import atomic, distributed
from embedlab.console import log
from embedlab.contracts.model import Tensors
from embedlab.contracts.results import Workspace
from embedlab.trainer.history import History
from embedlab.trainer.learner import Learner

_BYTES_A_SECOND = 1e9  # a guess, until the first checkpoint has been timed


class Checkpoints:
    """Holds each seed's history and the weights kept for it so far, and saves them now and then."""

    def __init__(
        self, learner: Learner, seeds: range, workspace: Workspace | None, seconds: float
    ) -> None:
        self.learner, self.seeds, self.seconds = learner, seeds, seconds
        self.file = workspace.checkpoint_file(seeds) if workspace else None
        self.histories = [History(seed) for seed in seeds]
        self.kept: list[Tensors] = [{} for _ in seeds]
        if state := distributed.from_first(self._read()):
            self._restore(state)
        size = sum(parameter.nbytes for parameter in learner.model.parameters())
        self._wait(size / _BYTES_A_SECOND)

    def save_if_due(self) -> None:
        started = time.monotonic()
        if started < self.due or self.file is None:
            return
        own = {"kept": self.kept, "histories": list(map(asdict, self.histories))}
        with atomic.replacing(self.file) as scratch, scratch.open("wb") as file:
            try:
                torch.save(self.learner.state() | own, file)
            except RuntimeError as error:  # torch puts its own in place of a full disk's
                raise error.__context__ or error from None
        self._wait(time.monotonic() - started)

    def _wait(self, saving: float) -> None:
        """A large model saves less often, so that `saving` stays a twentieth of the time."""
        self.due = time.monotonic() + (max(self.seconds, 20 * saving) if self.seconds else 0)

    def _read(self) -> dict[str, Any] | None:
        try:
            return torch.load(self.file, "cpu", weights_only=True) if self.file else None
        except Exception:  # missing or damaged: training from the start gives the same result
            return None

    def _restore(self, state: dict[str, Any]) -> None:
        if [fields["seed"] for fields in state["histories"]] != list(self.seeds):
            return  # another device stacked them differently
        self.learner.restore(state)
        self.histories = [History(**fields) for fields in state["histories"]]
        self.kept = state["kept"]
        within, epochs = self.learner.so_far, max(history.epochs for history in self.histories)
        step = f"step {within.done:,} of {within.total:,} in " if within else ""
        log.info(f"Continuing from a checkpoint, after {step}epoch {epochs + bool(within):,}")
