"""Filling a run folder, in such a way that a kill at any moment leaves it resumable."""

from __future__ import annotations

import shutil
import statistics
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from embedlab.contracts.results import Checkpoint, Outcome, Series, badness
from embedlab.errors import UserError
from embedlab.runs import files, provenance

if TYPE_CHECKING:
    from embedlab.contracts.data import Data

_PROGRESS = "progress"  # all that only an unfinished run needs
_OF_THE_BEST = files.WEIGHTS, files.OUTPUTS, files.DETAILS


class SeedResult(msgspec.Struct):
    split: int
    seed: int
    kept_epoch: int
    val: Series
    test: Series
    seconds: dict[str, float]
    history: Series

    @property
    def name(self) -> str:
        return f"split{self.split}-seed{self.seed}"

    def rank(self) -> tuple[float, int, int]:
        """Lowest for the best on the main validation metric, then for the earliest."""
        main = [badness(metric, statistics.fmean(values)) for metric, values in self.val.items()]
        return main[0] if main else 0.0, self.split, self.seed


def new_folder_name() -> Path:
    return Path("outputs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:6]}").absolute()


def require_unused(folder: Path) -> None:
    if (folder / files.METRICS).exists():
        raise UserError(f"{folder} holds a finished run. Choose another output_dir.")
    if (folder / files.RECORD).exists():
        raise UserError(
            f"{folder} holds an unfinished run. Continue it with resume={folder}, "
            "or choose another output_dir."
        )
    if folder.exists() and not (folder / _PROGRESS / "lock").exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Choose another output_dir.")


@contextmanager
def claim(folder: Path) -> Iterator[RunWriter]:
    """Hold the folder against other processes. The system lets go if this one dies."""
    (folder / _PROGRESS).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _PROGRESS / "lock", timeout=2)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is training in {folder}.") from None
    writer = RunWriter(folder)
    try:
        yield writer
    finally:
        lock.release()
        if not (folder / files.RECORD).exists() and writer.begun:
            writer.abandon_if_empty()
        if (folder / files.METRICS).exists() or not (folder / files.RECORD).exists():
            shutil.rmtree(writer.progress, ignore_errors=True)
            for scratch in folder.glob(".*.part"):
                scratch.unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()  # only if it is empty


class RunWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.progress = folder / _PROGRESS
        self.begun = False
        self.results: list[SeedResult] = []
        for path in self.progress.glob("*.result.json"):
            with suppress(UserError):  # cut short by a power cut: that seed trains again
                self.results.append(files.read_json(path, SeedResult))
        self.best = min(self.results, key=SeedResult.rank, default=None)

    def begin(self, config: dict[str, Any], data: Data, fingerprint: str) -> None:
        require_unused(self.folder)
        self.begun = True
        files.write_config(self.folder, config)
        names, arrays = data.stored()
        files.write_json(self.folder / files.NAMES, names)
        files.write_arrays(self.folder / files.DATA, arrays)
        record = {
            "format": files.FORMAT,
            "kind": data.kind,
            "data": data.describe(),
            "created": datetime.now().astimezone().isoformat(timespec="seconds"),
            "versions": provenance.versions(),
            "git_commit": provenance.git_commit(),
            "data_fingerprint": fingerprint,
        }
        files.write_json(self.folder / files.RECORD, record, indent=True)

    def abandon_if_empty(self) -> None:
        """Free the folder after a mistake, unless that would lose finished or saved work."""
        if not self.results and not any(self.progress.glob("*.safetensors")):
            for name in (files.RECORD, files.CONFIG, files.NAMES, files.DATA):
                (self.folder / name).unlink(missing_ok=True)
            shutil.rmtree(self.folder / "tensorboard", ignore_errors=True)

    def pending(self, split: int, seeds: range) -> list[int]:
        done = {result.seed for result in self.results if result.split == split}
        return [seed for seed in seeds if seed not in done]

    def add(self, split: int, outcome: Outcome, seconds: float) -> None:
        """Store a seed that took `seconds` of wall time. Only the best seed's arrays are kept."""
        scores = outcome.evaluation
        spent = {"fit": seconds - outcome.evaluate_seconds, "evaluate": outcome.evaluate_seconds}
        result = SeedResult(
            split, outcome.seed, outcome.kept_epoch, scores.val, scores.test, spent, outcome.history
        )
        beaten = None
        if self.best is None or result.rank() < self.best.rank():
            files.write_arrays(self._file(result, files.WEIGHTS), outcome.weights)
            files.write_arrays(self._file(result, files.OUTPUTS), scores.outputs)
            files.write_json(self._file(result, files.DETAILS), scores.details)
            beaten, self.best = self.best, result
        files.write_json(self._file(result, "result.json"), result, durable=result is self.best)
        self.results.append(result)
        # A checkpoint is named after its last seed, which is the last of its cohort to be added.
        self._file(result, "checkpoint.safetensors").unlink(missing_ok=True)
        if beaten:
            for name in _OF_THE_BEST:
                self._file(beaten, name).unlink(missing_ok=True)

    def finish(self, load_seconds: float) -> None:
        assert self.best is not None
        for name in _OF_THE_BEST:
            if self._file(self.best, name).exists():  # else an interrupted attempt has moved it
                self._file(self.best, name).replace(self.folder / name)
        results = sorted(self.results, key=lambda result: (result.split, result.seed))
        files.write_json(self.folder / files.HISTORY, results)
        metrics = {
            "test": summarize([result.test for result in results]),
            "val": summarize([result.val for result in results]),
            "seconds": {
                "load": load_seconds,
                "fit": sum(result.seconds["fit"] for result in results),
                "evaluate": sum(result.seconds["evaluate"] for result in results),
            },
            "best": {"split": self.best.split, "seed": self.best.seed},
        }
        files.write_json(self.folder / files.METRICS, metrics, indent=True)

    def _file(self, result: SeedResult, name: str) -> Path:
        return self.progress / f"{result.name}.{name}"


@dataclass(frozen=True)
class SplitWorkspace:
    """The trainer's `Workspace` for one split."""

    folder: Path
    split: int

    def save_checkpoint(self, seeds: range, checkpoint: Checkpoint) -> None:
        notes = np.frombuffer(msgspec.json.encode([seeds.start, checkpoint.notes]), np.uint8)
        files.write_arrays(self._checkpoint(seeds), checkpoint.arrays | {"/notes": notes})

    def load_checkpoint(self, seeds: range) -> Checkpoint | None:
        if not self._checkpoint(seeds).exists():
            return None
        try:
            arrays = files.read_arrays(self._checkpoint(seeds))
        except UserError:  # training from the start gives the same result
            return None
        first_seed, notes = msgspec.json.decode(arrays.pop("/notes").tobytes())
        return Checkpoint(arrays, notes) if first_seed == seeds.start else None

    def log_folder(self, seed: int) -> Path:
        return self.folder / "tensorboard" / f"split{self.split}-seed{seed}"

    def _checkpoint(self, seeds: range) -> Path:
        return self.folder / _PROGRESS / f"split{self.split}-seed{seeds[-1]}.checkpoint.safetensors"


def summarize(scores: list[Series]) -> dict[str, dict[str, Any]]:
    pooled: Series = {}
    for series in scores:
        for metric, values in series.items():
            pooled.setdefault(metric, []).extend(values)
    return {
        metric: {
            "mean": statistics.fmean(values),
            "std": statistics.stdev(values) if len(values) > 1 else 0.0,
            "values": values,
        }
        for metric, values in pooled.items()
    }
