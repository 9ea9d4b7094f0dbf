"""What sweeps, searches and tables share: a folder, and jobs in it that are never done twice."""

import hashlib
import re
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from embedlab import atomic, changes, migrations, pipeline
from embedlab.changes import OnChange
from embedlab.config import compose as configs
from embedlab.config.overrides import keys_of, split_override, take
from embedlab.config.session import NO_SWEEPER
from embedlab.console import count, log
from embedlab.errors import UserError
from embedlab.loading import DataCache
from embedlab.runs import files, writer
from embedlab.studies.launch import Launcher

STUDY = "study.json"
_PLACEMENT = ("trainer.device", "trainer.workers")  # they say where a job runs, not what it is
_ABOUT_THE_STUDY = re.compile(
    r"[+~]*(output_dir=|on_change=|hydra[/.](launcher|sweeper|run\.|sweep\.|mode))"
)
_BUSY = "Another process is at work on this job."

# Kept for the length of a study, so that a worker reads each dataset once.
LOADED = DataCache()


@dataclass(frozen=True)
class Study:
    kind: str
    folder: Path
    launcher: Launcher
    trust: bool
    on_change: OnChange
    after_each: Callable[[], None] | None = None

    @classmethod
    def from_overrides(
        cls, kind: str, overrides: Sequence[str], one_job: Sequence[str], trust: bool = False
    ) -> "Study":
        """`one_job` is a setting of it, from which Hydra's keys can be read."""
        own, composable = take([*one_job, *filter(_ABOUT_THE_STUDY.match, overrides)], "on_change")
        folder = configs.output_folder(composable, "sweep") or writer.new_folder_name()
        names = {file.name for file in folder.glob("[!.]*")}
        if (folder / STUDY).exists():
            if (found := read_study(folder)["kind"]) != kind:
                raise UserError(f"{folder} holds a {found}. Choose another output_dir.")
        elif names:
            raise UserError(f"{folder} is not empty. Choose another output_dir.")
        LOADED.entries.clear()  # a dataset of the user's own may give other data by now
        device = take([*one_job, *overrides], "trainer.device")[0].get("trainer.device", "auto")
        launcher = Launcher(configs.hydra_settings(composable).launcher, device=device)
        return cls(kind, folder, launcher, trust, changes.on_change(own))

    def save(self, **content: Any) -> None:
        """Adds to what is stored."""
        self.folder.mkdir(parents=True, exist_ok=True)
        about = {"format": migrations.FORMAT, "kind": self.kind}
        if (self.folder / STUDY).exists():
            about = read_study(self.folder)
        files.write_json(self.folder / STUDY, about | content, indent=True)

    def folder_of(self, overrides: Sequence[str]) -> Path:
        """The same overrides lead to the same run folder, in whatever order they come."""
        settings = sorted(
            i for i in dict(map(split_override, overrides)).items() if i[0] not in _PLACEMENT
        )
        digest = hashlib.sha256(ascii(settings).encode()).hexdigest()[:10]
        words = "_".join(re.sub(r"[^A-Za-z0-9.-]", "", value)[-14:] for _, value in settings)
        return self.folder / "runs" / f"{words[:60].strip('._')}_{digest}"

    def run(self, jobs: Sequence[Sequence[str]], one_by_one: bool = False) -> list[str | None]:
        """Finish each job's run. Returns each one's error, or None."""
        distinct = {self.folder_of(job): list(job) for job in jobs}
        study = replace(self, on_change=self._settle_changes(distinct))
        if not (self.folder / STUDY).exists():
            self.save()
        before = _finished(distinct)
        errors: dict[Path, str | None] = dict.fromkeys(distinct, _BUSY)
        try:
            for wait in (False, True):  # jobs that another command holds are left until last
                todo = [job for job in distinct.items() if errors[job[0]] == _BUSY]
                for group in [[job] for job in todo] if one_by_one else [todo]:
                    outcomes = self.launcher.run(partial(_finish, study, wait), group, self.folder)
                    errors.update(zip(dict(group), outcomes, strict=True))
        except KeyboardInterrupt:
            self.say_how_to_continue()
            raise
        done = _finished([folder for folder in distinct if not errors[folder]])
        _show_warnings(list(done))
        if self.kind != "search" and distinct:
            reused = len(before.items() & done.items())
            log.info(f"Reused {reused:,} of {count(len(distinct), 'job')} from earlier commands")
        return [errors[self.folder_of(job)] for job in jobs]

    def say_how_to_continue(self) -> None:
        log.warning(f"Interrupted. To continue, run this again with output_dir={self.folder}")

    def _settle_changes(self, jobs: dict[Path, list[str]]) -> OnChange:
        """Scores from other code or settings are never set beside new ones unasked."""
        changed, formats = {}, []
        for folder, job in jobs.items() if self.on_change != "redo" else ():
            # It may not be begun, or another command may be clearing it away after a failure.
            # Any other fault recurs when the job runs, and is reported as that job's.
            with suppress(UserError):
                formats.append(files.read_record(folder)["format"])
                trust = pipeline.is_trusted(job, self.trust)
                if found := changes.changes_since(folder, configs.compose(job, folder), trust):
                    changed[folder] = found
        if not changed:
            return self.on_change
        what = changes.listed([name for found in changed.values() for name in found])
        what += f" since {len(changed):,} of the {count(len(jobs), 'job')} in {self.folder} ran"
        # Then only the defaults have moved, and no new score will stand beside the old ones.
        is_earlier_release = len(formats) == len(jobs) and max(formats) < migrations.FORMAT
        if self.on_change == "stop" and not is_earlier_release:
            raise UserError(
                f"{what}.\nAdd on_change=redo to train those again, or on_change=keep to use "
                "their scores as they are. Or choose another output_dir."
            )
        log.warning(f"{what}. Their scores are kept; on_change=redo trains them again")
        return "keep"


def job_overrides(overrides: Sequence[str]) -> list[str]:
    """Without those that are about the study itself."""
    if any(key.startswith("hydra/sweeper") for key in keys_of(overrides)):
        raise UserError(NO_SWEEPER)
    return [override for override in overrides if not _ABOUT_THE_STUDY.match(override)]


def sweeper_params(overrides: Sequence[str], one_job: Sequence[str]) -> dict[str, str]:
    """`hydra.sweeper.params`, whether typed among a study's overrides or in a job's files."""
    typed = [override for override in overrides if override.lstrip("+").startswith("hydra.sweeper")]
    return configs.hydra_settings([*one_job, *typed]).sweep


def read_study(folder: Path) -> dict[str, Any]:
    about = files.read_json(folder / STUDY, dict)
    migrations.require_known(about.get("format"), folder)
    return about


def keep_traceback(path: Path) -> str:
    """Of the exception that is being handled. Gives words that say where it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write(path, traceback.format_exc().encode(errors="replace"), durable=False)
    except OSError:
        return ""
    return f" (traceback: {path})"


def _finished(folders: Iterable[Path]) -> dict[Path, int]:
    """When each of the finished ones was finished."""
    paths = (folder / files.METRICS for folder in folders)
    return {path.parent: path.stat().st_mtime_ns for path in paths if path.exists()}


def _show_warnings(folders: list[Path]) -> None:
    warnings = Counter(
        text for folder in folders for text in files.read_metrics(folder)["warnings"]
    )
    for text, jobs in warnings.items():
        log.warning(text if jobs == len(folders) else f"In {count(jobs, 'job')}: {text}")


def _finish(study: Study, wait: bool, job: tuple[Path, list[str]], threads: int | None) -> None:
    folder, overrides = job
    shared = [] if threads is None else [f"trainer.workers={threads}"]
    try:
        pipeline.complete([*shared, *overrides], folder, LOADED, study.trust, study.on_change, wait)
    except writer.Busy:
        raise UserError(_BUSY) from None
    except UserError:
        keep_traceback(folder / files.FAILURE)
        raise
    except Exception as error:
        where = keep_traceback(folder / files.FAILURE)
        raise UserError(f"{type(error).__name__}: {error}{where}") from None
    if study.after_each:
        study.after_each()
