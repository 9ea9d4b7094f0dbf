"""What sweeps, searches and tables share: a folder, and jobs in it that are never done twice."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from embedlab import pipeline
from embedlab.config.compose import split_override
from embedlab.console import log
from embedlab.errors import UserError
from embedlab.runs import files, writer
from embedlab.studies.launch import Launcher

STUDY = "study.json"
FORMAT = 1
_PLACEMENT = ("trainer.device", "trainer.workers")  # they say where a job runs, not what it is

# Kept for the life of a worker process, so that it reads each dataset once.
LOADED = pipeline.DataCache()


@dataclass(frozen=True)
class Study:
    kind: str
    folder: Path
    launcher: Launcher
    trust: bool

    @classmethod
    def from_overrides(
        cls, kind: str, overrides: Sequence[str], trust: bool = False
    ) -> tuple["Study", list[str]]:
        """The study, and the overrides that are left for its jobs."""
        own = [o for o in overrides if re.match(r"output_dir=|[+~]*hydra(/|\.)launcher", o)]
        given = dict(map(split_override, own)).get("output_dir")
        folder = Path(given).expanduser().absolute() if given else writer.new_folder_name()
        if (folder / STUDY).exists():
            if (found := read_study(folder)["kind"]) != kind:
                raise UserError(f"{folder} holds a {found}. Choose another output_dir.")
        elif folder.exists() and any(not file.name.startswith(".") for file in folder.iterdir()):
            raise UserError(f"{folder} is not empty. Choose another output_dir.")
        launcher = Launcher([o for o in own if not o.startswith("output_dir=")])
        return cls(kind, folder, launcher, trust), [o for o in overrides if o not in own]

    def save(self, **content: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        about = {"format": FORMAT, "kind": self.kind} | content
        files.write_json(self.folder / STUDY, about, indent=True)

    def begin(self) -> None:
        if not (self.folder / STUDY).exists():
            self.save()

    def folder_of(self, overrides: Sequence[str]) -> Path:
        """The same overrides lead to the same run folder, in whatever order they come."""
        settings = sorted(
            i for i in dict(map(split_override, overrides)).items() if i[0] not in _PLACEMENT
        )
        digest = hashlib.sha256(ascii(settings).encode()).hexdigest()[:10]
        words = "_".join(re.sub(r"[^A-Za-z0-9.-]", "", value)[-14:] for _, value in settings)
        return self.folder / "runs" / f"{words[:60].strip('._')}_{digest}"

    def run(self, jobs: Sequence[Sequence[str]]) -> list[str | None]:
        """Finish each job's run. Returns each one's error, or None."""
        self.begin()
        distinct = {self.folder_of(job): list(job) for job in jobs}
        try:
            errors = self.launcher.run(
                _finish, [(*job, self.trust) for job in distinct.items()], self.folder
            )
        except KeyboardInterrupt:
            self.say_how_to_continue()
            raise
        by_folder = dict(zip(distinct, errors, strict=True))
        return [by_folder[self.folder_of(job)] for job in jobs]

    def say_how_to_continue(self) -> None:
        log.warning(f"Interrupted. To continue, run this again with output_dir={self.folder}")


def read_study(folder: Path) -> dict[str, Any]:
    about = files.read_json(folder / STUDY, dict)
    if about.get("format") != FORMAT:
        raise UserError(f"{folder} has study format {about.get('format')}. Upgrade embedlab.")
    return about


def _finish(job: tuple[Path, list[str], bool], threads: int | None) -> None:
    folder, overrides, trust = job
    shared = [] if threads is None else [f"trainer.workers={threads}"]
    pipeline.complete([*shared, *overrides], folder, LOADED, trust)
