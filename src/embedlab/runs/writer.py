"""Filling a run folder, in such a way that a kill at any moment leaves it resumable."""

from __future__ import annotations

import logging
import shutil
import statistics
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from embedlab import atomic, migrations
from embedlab.console import Note, log, printable
from embedlab.contracts.logger import LoggedRun
from embedlab.contracts.metric import MetricStyle
from embedlab.contracts.results import Baseline, Outcome
from embedlab.errors import UserError
from embedlab.runs import files, provenance, summary
from embedlab.runs.results import SeedResult, distinct, summarize

if TYPE_CHECKING:
    from embedlab.contracts.data import Data

_PROGRESS = "progress"  # all that only an unfinished run needs
_OF_THE_BEST = files.WEIGHTS, files.OUTPUTS, files.DETAILS
_OF_LOGGERS = "tensorboard", "wandb"
_NAMING_GROUPS = "model", "dataset", "experiment"


class Busy(UserError):
    """Another process holds the folder."""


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
    ours = folder / _PROGRESS / "lock", folder / files.FAILURE
    if folder.exists() and not any(path.exists() for path in ours) and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Choose another output_dir.")


@contextmanager
def claim(folder: Path, timeout: float = 2, choices: Mapping[str, str] = {}) -> Iterator[RunWriter]:
    """Hold the folder against other processes. The system lets go if this one dies.

    A negative `timeout` waits for as long as it takes. `choices` are the options that the
    config groups have, such as {"model": "gcn"}, by which a report names a new run.
    """
    lock = FileLock(folder / _PROGRESS / "lock", timeout=timeout)
    while not lock.is_locked:
        try:
            (folder / _PROGRESS).mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise Busy(f"Another process is training in {folder}.") from None
        except FileNotFoundError:  # its last holder has just tidied up
            continue
    writer = RunWriter(folder, choices)
    try:
        yield writer
    finally:
        if not (folder / files.RECORD).exists() and writer.begun:
            writer.abandon_if_empty()
        is_idle = (folder / files.METRICS).exists() or not (folder / files.RECORD).exists()
        if is_idle:
            for scratch in folder.glob(".*.part"):
                scratch.unlink(missing_ok=True)
            shutil.rmtree(writer.progress, ignore_errors=True)
        lock.release()
        for empty in (writer.progress, folder) if is_idle else ():
            with suppress(OSError):
                empty.rmdir()


class RunWriter:
    def __init__(self, folder: Path, choices: Mapping[str, str]) -> None:
        self.folder, self.choices = folder, choices
        self.progress = folder / _PROGRESS
        self.begun = False
        self.styles: dict[str, MetricStyle] = {}
        self.results: list[SeedResult] = []
        for path in self.progress.glob("*.result.json"):
            with suppress(UserError):  # cut short by a power cut: that seed trains again
                self.results.append(files.read_json(path, SeedResult))

    @property
    def best(self) -> SeedResult | None:
        """On the main validation metric, and the earliest among equals."""

        def rank(result: SeedResult) -> tuple[float, int, int]:
            main = next(iter(result.val), None)
            score = self.styles[main].as_loss(statistics.fmean(result.val[main])) if main else 0
            return score, result.split, result.seed

        return min(self.results, key=rank, default=None)

    def begin(
        self, config: dict[str, Any], data: Data, fingerprint: str, sources: dict[str, str]
    ) -> None:
        require_unused(self.folder)
        self.begun = True
        files.write_config(self.folder / files.CONFIG, config)
        names, arrays = data.stored()
        files.write_json(self.folder / files.NAMES, names)
        files.write_arrays(self.folder / files.DATA, arrays)
        record = {
            "format": migrations.FORMAT,
            "kind": data.kind,
            "data": data.describe(),
            "choices": {group: self.choices.get(group) for group in _NAMING_GROUPS},
            "created": datetime.now().astimezone().isoformat(timespec="seconds"),
            "versions": provenance.versions(),
            "git_commit": provenance.git_commit(),
            "data_fingerprint": fingerprint,
            "sources": sources,
        }
        files.write_json(self.folder / files.RECORD, record, indent=True)

    def hand_over(
        self, race: dict[str, Any], config: dict[str, Any], sources: dict[str, str]
    ) -> None:
        """From `model=auto` to its winner, which has this config and code."""
        files.write_json(self.folder / files.RACE, race, indent=True)
        record = files.read_record(self.folder)
        record["sources"] |= sources
        files.write_json(self.folder / files.RECORD, record, indent=True)
        files.write_config(self.folder / files.CONFIG, config)

    def clear(self) -> None:
        """Forget all that was done here, to do it again."""
        for name in (files.METRICS, *files.ALL, files.DROPPED, "report.html"):
            (self.folder / name).unlink(missing_ok=True)
        unfinished = *self.progress.glob("split*"), *self.progress.glob("race*")
        for path in (*unfinished, *self.folder.glob("*_[23]d.csv")):
            path.unlink()
        for name in (*_OF_LOGGERS, "figures"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        self.results = []

    def abandon_if_empty(self) -> None:
        """Free the folder after a mistake, unless that would lose finished or saved work."""
        if not self.results and not any(self.progress.glob("*.checkpoint.*")):
            for name in (files.RECORD, files.CONFIG, files.RACE, files.NAMES, files.DATA):
                (self.folder / name).unlink(missing_ok=True)
            for name in _OF_LOGGERS:
                shutil.rmtree(self.folder / name, ignore_errors=True)

    def pending(self, split: int, seeds: range) -> list[int]:
        done = {result.seed for result in self.results if result.split == split}
        return [seed for seed in seeds if seed not in done]

    def add(self, split: int, fingerprint: str, outcome: Outcome, seconds: float) -> None:
        """Store a seed that took `seconds` of wall time. Only the best seed's arrays are kept."""
        scores = outcome.evaluation
        spent = {"fit": seconds - outcome.evaluate_seconds, "evaluate": outcome.evaluate_seconds}
        curves = scores.val, scores.test, spent, outcome.history, fingerprint
        result = SeedResult(split, outcome.seed, outcome.kept_epoch, *curves)
        earlier_best = self.best
        self.results.append(result)
        try:
            if is_best := self.best is result:
                files.write_arrays(self._file(result, files.WEIGHTS), outcome.weights)
                files.write_arrays(self._file(result, files.OUTPUTS), scores.outputs)
                files.write_json(self._file(result, files.DETAILS), scores.details)
            files.write_json(self._file(result, "result.json"), result, durable=is_best)
        except BaseException:
            self.results.pop()
            raise
        # A checkpoint is named after its last seed, which is the last of its stack to be added.
        self._file(result, "checkpoint.pt").unlink(missing_ok=True)
        for name in _OF_THE_BEST if is_best and earlier_best else ():
            self._file(earlier_best, name).unlink(missing_ok=True)  # type: ignore[arg-type]

    def finish(
        self,
        baselines: Sequence[Baseline],
        most_epochs: int,
        load_seconds: float,
        notes: list[Note],
    ) -> None:
        """`notes` is the recording of this run, to which a last warning may be added."""
        best = self.best
        assert best is not None
        for name in _OF_THE_BEST:
            if self._file(best, name).exists():  # else an interrupted attempt has moved it
                self._file(best, name).replace(self.folder / name)
        results = sorted(self.results, key=lambda result: (result.split, result.seed))
        files.write_json(self.folder / files.HISTORY, results)
        counted = distinct(results)
        metrics: dict[str, Any] = {
            "test": summarize(result.test for result in counted),
            "val": summarize(result.val for result in counted),
            "baseline": _pooled(baselines),
            "styles": {name: asdict(style) for name, style in self.styles.items()},
            "seconds": {
                "load": load_seconds,
                "fit": sum(result.seconds["fit"] for result in results),
                "evaluate": sum(result.seconds["evaluate"] for result in results),
            },
            "best": {"split": best.split, "seed": best.seed},
        }
        lines = [*summary.epoch_lines(results, most_epochs), *summary.score_lines(metrics)]
        lines = [note.text for note in notes] + lines
        if verdict := summary.verdict(metrics):
            log.warning(verdict)
            lines.append(verdict)
        metrics["warnings"] = [note.text for note in notes if note.level >= logging.WARNING]
        text = "".join(f"{printable(line)}\n" for line in lines)
        atomic.write(self.folder / files.SUMMARY, text.encode(errors="replace"), durable=False)
        (self.folder / files.FAILURE).unlink(missing_ok=True)
        files.write_json(self.folder / files.METRICS, metrics, indent=True)

    def _file(self, result: SeedResult, name: str) -> Path:
        return self.progress / f"{result.name}.{name}"


def _pooled(baselines: Sequence[Baseline]) -> dict[str, Any] | None:
    if not baselines:
        return None
    test = summarize(baseline.test for baseline in baselines)
    name = " or ".join(dict.fromkeys(baseline.name for baseline in baselines))
    return {"name": name, "test": test, "examples": baselines[0].examples}


@dataclass(frozen=True)
class SplitWorkspace:
    """The trainer's `Workspace` for one split."""

    folder: Path
    config: dict[str, Any]
    split: int

    def logged_run(self, seed: int, first_epoch: int) -> LoggedRun:
        return LoggedRun(self.folder, f"split{self.split}-seed{seed}", self.config, first_epoch)

    def checkpoint_file(self, seeds: range) -> Path:
        return self.folder / _PROGRESS / f"split{self.split}-seed{seeds[-1]}.checkpoint.pt"
