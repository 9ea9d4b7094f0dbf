"""Running a study's jobs: in workers here, on each GPU, or through one of Hydra's launchers."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import hydra

from embedlab import distributed, limits
from embedlab.config.session import hydra_session
from embedlab.console import progress_bar
from embedlab.errors import UserError
from embedlab.process import die_with
from embedlab.studies import gpus

_LONGEST_ARRAY = 1000  # by default, Slurm refuses a job array of over 1,001


@dataclass(frozen=True)
class Launcher:
    """`overrides` are the user's `hydra/launcher=...` and `hydra.launcher....` settings."""

    overrides: Sequence[str] = ()
    most_cores: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        distributed.require_alone("A study")

    @property
    def spreads_over_gpus(self) -> bool:
        return self.name is None and self.device in ("auto", "cuda") and gpus.visible() > 1

    @property
    def cores(self) -> int:
        return self.most_cores or limits.cores()

    @property
    def name(self) -> str | None:
        chosen = [o.partition("=")[2] for o in self.overrides if o.startswith("hydra/launcher=")]
        return chosen[-1] if chosen else None

    def width(self) -> int:
        """How many jobs run at once."""
        if self.spreads_over_gpus:
            return gpus.visible()
        if self.name is None:
            from embedlab.trainer.workers import can_fork

            return self.cores if can_fork() else 1
        with hydra_session():
            settings = hydra.compose("launch", list(self.overrides), True).hydra.launcher
        if "n_jobs" in settings:  # joblib counts back from the number of cores
            return settings.n_jobs if settings.n_jobs > 0 else limits.cores() + 1 + settings.n_jobs
        return settings.get("array_parallelism", 1)

    def run[Item](
        self, work: Callable[[Item, int | None], None], items: Sequence[Item], folder: Path
    ) -> list[str | None]:
        """Call `work(item, threads)` for each item. Returns each one's error, or None.

        `threads` is the job's share of this machine's cores; None leaves it all that it can see.
        """
        if not items:
            return []
        width = min(self.width(), len(items))
        is_remote = self.name == "submitit_slurm"
        threads = None if is_remote or width == 1 else max(1, self.cores // width)
        job = partial(_attempt, work, items, threads)
        numbers = range(len(items))
        if self.spreads_over_gpus and width > 1:
            errors = dict(_with_progress(gpus.on_gpus(job, numbers, width), len(numbers)))
            return [errors[number] for number in numbers]
        if self.name is None:
            return _in_this_process_or_forks(job, numbers, width)
        if self.name == "joblib":
            job = partial(_as_child_of, os.getpid(), job)
        arrays = (numbers[start:][:_LONGEST_ARRAY] for start in numbers[::_LONGEST_ARRAY])
        return [error for array in arrays for error in self._through_hydra(job, array, folder)]

    def _through_hydra(
        self, job: Callable[[int], Any], numbers: range, folder: Path
    ) -> list[str | None]:
        from hydra._internal.callbacks import Callbacks
        from hydra.core.global_hydra import GlobalHydra
        from hydra.core.plugins import Plugins
        from hydra.core.utils import JobStatus
        from hydra.types import HydraContext

        with hydra_session():
            config = hydra.compose("launch", list(self.overrides), True)
            config.hydra.sweep.dir = str(folder / "launcher")
            loader = GlobalHydra.instance().config_loader()
            launcher = Plugins.instance().instantiate_launcher(
                HydraContext(loader, Callbacks(config)), partial(_numbered, job), config
            )
            try:
                returns = launcher.launch([[f"job={n}"] for n in numbers], numbers.start)
            except Exception as error:  # such as a refused submission, or a time limit
                raise UserError(
                    f"The {self.name} launcher failed: {str(error).strip()[:600]}\n"
                    f"Finished jobs are kept. Run again with output_dir={folder} to go on."
                ) from error
        return [
            result.return_value[1] if result.status == JobStatus.COMPLETED else "The job crashed."
            for result in returns
        ]


def _in_this_process_or_forks(
    job: Callable[[int], Any], numbers: range, width: int
) -> list[str | None]:
    from embedlab.trainer.workers import in_workers

    finished = in_workers(job, numbers, width) if width > 1 else map(job, numbers)
    errors: dict[int, str | None] = {}
    try:
        errors.update(_with_progress(finished, len(numbers)))
    except UserError:
        # A worker was killed. Alone in a process, only the job that caused it fails again.
        for number in sorted(set(numbers) - errors.keys()):
            try:
                errors.update(in_workers(job, [number], 1))
            except UserError as error:
                errors[number] = str(error)
    return [errors[number] for number in numbers]


def _with_progress[Item](finished: Iterable[Item], total: int) -> Iterator[Item]:
    with progress_bar(total=total, desc="Jobs", unit="job") as bar:
        for result in finished:
            yield result
            bar.update()


def _as_child_of(parent: int, job: Callable[[int], Any], number: int) -> Any:
    if os.getpid() != parent:
        die_with(parent)
    return job(number)


def _numbered(job: Callable[[int], Any], config: Any) -> Any:
    return job(config.job)


def _attempt[Item](
    work: Callable[[Item, int | None], None],
    items: Sequence[Item],
    threads: int | None,
    number: int,
) -> tuple[int, str | None]:
    """One job's failure must not stop the others."""
    from threadpoolctl import threadpool_limits

    from embedlab.console import silenced

    try:
        with silenced(), threadpool_limits(threads, "blas"):
            work(items[number], threads)
    except UserError as error:
        return number, str(error)
    except Exception as error:
        return number, f"{type(error).__name__}: {error}"
    return number, None
