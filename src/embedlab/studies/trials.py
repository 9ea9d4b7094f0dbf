"""A search's trials, in a journal on disk that any number of workers can share."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock, Timeout
from msgspec import Struct
from optuna.storages.journal import JournalStorage
from optuna.trial import FrozenTrial, TrialState

from embedlab import pipeline
from embedlab.config.compose import compose
from embedlab.config.overrides import as_overrides
from embedlab.contracts.values import leaves
from embedlab.errors import UserError
from embedlab.experiment import NoValidation
from embedlab.studies.journal import Journal
from embedlab.studies.study import LOADED, keep_traceback

_RANDOM_TRIALS = 10  # TPE draws this many at random, and needs their scores before it can do better
_WAVES = 4


class Interval(Struct, forbid_unknown_fields=True):
    """Of whole numbers if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    def __post_init__(self) -> None:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 with log")


Space = dict[str, Interval | list[str | int | float | bool | None]]


def counted(study: optuna.Study) -> list[FrozenTrial]:
    """The trials that have started, but for those that were killed."""
    trials = study.get_trials(False)
    return [t for t in trials if t.state != TrialState.WAITING and "killed" not in t.user_attrs]


def _suggest(trial: optuna.Trial, key: str, values: Interval | list[Any]) -> None:
    if isinstance(values, list):
        trial.suggest_categorical(key, values)
    elif isinstance(values.low, int) and isinstance(values.high, int):
        trial.suggest_int(key, values.low, values.high, log=values.log)
    else:
        trial.suggest_float(key, values.low, values.high, log=values.log)


@dataclass(frozen=True)
class Trials:
    folder: Path
    overrides: list[str]
    space: Space
    total: int
    trust: bool

    @property
    def wave(self) -> int:
        """How many trials may run at once after the random ones, so that they learn from others."""
        return max(4, self.total // _WAVES)

    @property
    def most_at_once(self) -> int:
        return min(self.total, max(_RANDOM_TRIALS, self.wave))

    def open(self) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        (self.folder / "locks").mkdir(exist_ok=True)
        return optuna.create_study(
            storage=JournalStorage(Journal(self.folder / "trials.journal")),
            study_name="search",
            load_if_exists=True,
            pruner=optuna.pruners.MedianPruner(),
        )

    def work(self, threads: int | None) -> None:
        """Run trials until the study has enough of them."""
        study, config = self.open(), compose(self.overrides)
        shared = [] if threads is None else [f"trainer.workers={threads}"]
        while len(self._without_killed(study)) < self.total:
            if (claimed := self._claim(study, config)) is None:
                time.sleep(0.05)
                continue
            trial, lock = claimed
            try:
                self._run(study, trial, [*shared, *self.overrides, *as_overrides(trial.params)])
            finally:
                lock.release()

    def wait(self) -> None:
        """For the trials of other processes, taking over any that they drop."""
        study = self.open()
        while study.get_trials(False, [TrialState.RUNNING]):
            time.sleep(0.2)
            self.work(None)

    def _without_killed(self, study: optuna.Study) -> list[FrozenTrial]:
        """A running trial holds a lock. One whose lock is free was killed, and does not count."""
        with FileLock(self.folder / "locks/claim"):
            for other in study.get_trials(False, [TrialState.RUNNING]):
                try:
                    with self._lock(other.number).acquire(blocking=False):
                        self._retire(study, other.number)
                except Timeout:
                    continue
            return counted(study)

    def _claim(
        self, study: optuna.Study, config: dict[str, Any]
    ) -> tuple[optuna.Trial, FileLock] | None:
        """None if no further trial may start yet."""
        with FileLock(self.folder / "locks/claim"):
            trials = counted(study)
            running = sum(trial.state == TrialState.RUNNING for trial in trials)
            is_too_soon = len(trials) - running < _RANDOM_TRIALS or running >= self.wave
            if len(trials) >= self.total or (len(trials) >= _RANDOM_TRIALS and is_too_soon):
                return None
            has_first = any("fixed_params" in trial.system_attrs for trial in trials)
            if not has_first and not study.get_trials(False, [TrialState.WAITING]):
                study.enqueue_trial(self._defaults(config))
            # A killed trial leaves no mark on the seed, so its successor draws the same setting.
            seed = (config["seed"] * 1_000_003 + len(trials)) % 2**32
            study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS, seed=seed, constant_liar=True
            )
            trial = study.ask()
            lock = self._lock(trial.number)
            lock.acquire()
            # The first trial leaves `auto` and null as they are, though no interval holds them.
            kept = [] if has_first else [k for k, v in leaves(config) if v in ("auto", None)]
            for key, values in self.space.items():
                if key not in kept:
                    _suggest(trial, key, values)
            return trial, lock

    def _retire(self, study: optuna.Study, number: int) -> None:
        trial = study.get_trials(False)[number]
        if trial.state == TrialState.RUNNING:  # else it finished while we took its lock
            optuna.Trial(study, trial._trial_id).set_user_attr("killed", True)
            study.tell(number, state=TrialState.FAIL)

    def _lock(self, number: int) -> FileLock:
        return FileLock(self.folder / f"locks/trial{number}")

    def _defaults(self, config: dict[str, Any]) -> dict[str, Any]:
        """The first trial is the config as it stands, as far as that lies in the space."""

        def inside(value: Any, values: Interval | list[Any]) -> bool:
            if isinstance(values, list):
                return value in values
            return isinstance(value, int | float) and values.low <= value <= values.high

        return {k: v for k, v in leaves(config) if k in self.space and inside(v, self.space[k])}

    def _run(self, study: optuna.Study, trial: optuna.Trial, overrides: list[str]) -> None:
        reports: set[int] = set()

        def on_epoch(epoch: int, epochs: int, best: float) -> None:
            # At each eighth of the way after the first, once: early curves say little.
            eighth = 8 * epoch // epochs
            if 2 <= eighth < 8 and eighth not in reports:
                reports.add(eighth)
                trial.report(best, eighth)
                if trial.should_prune():
                    raise optuna.TrialPruned

        try:
            metric, style, values = pipeline.validate(overrides, LOADED, self.trust, on_epoch)
        except optuna.TrialPruned:
            study.tell(trial, state=TrialState.PRUNED)
        except NoValidation:
            raise
        except Exception as error:
            where = keep_traceback(self.folder / "failed" / f"trial{trial.number}.txt")
            is_expected = isinstance(error, UserError)
            problem = str(error) if is_expected else f"{type(error).__name__}: {error}{where}"
            trial.set_user_attr("error", problem)
            study.tell(trial, state=TrialState.FAIL)
        else:
            trial.set_user_attr("metric", metric)
            trial.set_user_attr("score", statistics.fmean(values))
            study.tell(trial, style.as_loss(statistics.fmean(values)))
