"""`model=auto`: candidates race on validation, and the winner is trained as an ordinary run."""

import statistics
import time
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from embedlab.config.build import checked
from embedlab.config.compose import compose
from embedlab.config.files import Config
from embedlab.config.parts import dataset_of
from embedlab.config.sources import sources
from embedlab.console import Note, count, log
from embedlab.contracts.metric import MetricStyle
from embedlab.contracts.values import Count
from embedlab.errors import UserError
from embedlab.experiment import NO_VALIDATION, Experiment
from embedlab.loading import DataCache
from embedlab.runs import files
from embedlab.runs.writer import RunWriter
from embedlab.studies import render
from embedlab.studies.candidates import Candidate, config_of, traits_of, with_at_most
from embedlab.studies.launch import Launcher


class Race(Experiment):
    """Until there is a winner, the folder is an unfinished run of `model=auto`, and can resume."""

    def __init__(self, config: Config, trust: bool, cache: DataCache, given: Any = None) -> None:
        _require_open_choice(config)
        listed = checked(config["model"]["candidates"], dict[str, Candidate], "model.candidates")
        if (kind := dataset_of(config, trust).kind) in ("ratings", "texts"):
            raise UserError(f"model=auto chooses among models for graphs, and this data is {kind}.")
        # Any model will do to check the other settings, and to load and split the data.
        super().__init__(config_of("", ["model=gcn"], config, trust), trust, cache, given)
        self.config, self.cache, self.given = config, cache, given
        self.sources = {name: source.in_use for name, source in sources(config, trust).items()}
        task = self.parts.task.name
        self.candidates = {name: c for name, c in listed.items() if task in c.tasks}
        if not self.candidates:
            known = dict.fromkeys(task for candidate in listed.values() for task in candidate.tasks)
            raise UserError(f"model=auto supports task={', '.join(known)}, and not task={task}.")

    def train_pending(self, run: RunWriter, notes: list[Note]) -> None:
        _, split = next(self.splits())
        traits = traits_of(split.train)
        if not self.config["task"].get("inductive"):
            traits.add("transductive")
        names = [name for name, entry in self.candidates.items() if traits >= set(entry.when)]
        if not names:
            raise UserError("None of model.candidates suits this data.")
        del split
        log.info(f"model=auto compares {count(len(names), 'candidate')} on validation")
        started = time.perf_counter()
        rows = self._race(names, run.progress)
        for line in render.plain(render.race_table(rows)).splitlines():
            log.info(line)
        winner = Experiment(self._config_of(rows[0]["name"]), self.trust, self.cache, self.given)
        record = {"config": self.config, "rows": rows, "seconds": time.perf_counter() - started}
        run.hand_over(record, winner.config, winner.sources)
        winner.train_pending(run, notes)

    def _race(self, names: list[str], folder: Path) -> list[dict[str, Any]]:
        """A row for each candidate, best first, and in the list's order among equals."""
        paths = {name: folder / f"race{number}.json" for number, name in enumerate(names)}
        trials = [
            (with_at_most(self.candidates[name].trial_epochs, self._config_of(name)), path)
            for name, path in paths.items()
            if _stored(path) is None
        ]
        launcher = Launcher(most_cores=self.trainer.cores, device=self.trainer.device)
        outcomes = launcher.run(partial(_try, self), trials, folder)
        errors = {path: error for (_, path), error in zip(trials, outcomes, strict=True)}
        rows = [
            {"name": name, "overrides": self.candidates[name].overrides}
            | (_stored(path) or {"error": errors[path]})
            for name, path in paths.items()
        ]
        scored, failed = ([r for r in rows if ("error" in r) == bad] for bad in (False, True))
        if not scored:
            raise UserError(str(failed[0]["error"]))
        for row in failed:
            log.warning(f"The candidate {row['name']} failed: {row['error']}")
        scored.sort(key=lambda row: MetricStyle(**row["style"]).as_loss(row["score"]))
        return [*scored, *failed]

    def _config_of(self, name: str) -> Config:
        return config_of(name, self.candidates[name].overrides, self.config, self.trust)


def _try(race: Race, trial: tuple[Config, Path], threads: int | None) -> None:
    config, path = trial
    trainer = config["trainer"] | {"workers": threads or config["trainer"]["workers"]}
    config = config | {"runs": 1, "trainer": trainer}
    metric, style, values = Experiment(config, race.trust, race.cache, race.given).validate()
    score = {"metric": metric, "style": asdict(style), "score": statistics.fmean(values)}
    files.write_json(path, score, durable=False)


def _stored(path: Path) -> dict[str, Any] | None:
    with suppress(UserError):
        return files.read_json(path, dict)
    return None


def _require_open_choice(config: Config) -> None:
    usual = compose(["model=auto"])
    fixed = [f"model.{key}" for key in config["model"] if key not in usual["model"]]
    fixed += [key for key in ("optimizer", "scheduler", "init") if config.get(key) != usual[key]]
    if fixed:
        raise UserError(
            f"model=auto chooses the model and its training, so {fixed[0]} cannot be given. "
            "Add an entry to model.candidates instead."
        )
    checked(config["trainer"].get("epochs"), Count | None, "trainer.epochs")
    if config["task"].get("val") == 0:
        raise UserError(NO_VALIDATION)
