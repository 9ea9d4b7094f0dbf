"""`tune`: TPE over a space of settings, judged on validation alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from optuna.trial import FrozenTrial, TrialState

from embedlab import atomic, pipeline
from embedlab.config import compose as configs
from embedlab.config.build import checked
from embedlab.config.overrides import as_overrides, take
from embedlab.console import count, log, recording
from embedlab.contracts.values import Count, leaves
from embedlab.errors import UserError
from embedlab.opening import open_run
from embedlab.runs import files
from embedlab.runs.run import Run
from embedlab.studies import render
from embedlab.studies.search_record import begin_or_join
from embedlab.studies.spaces import space_of
from embedlab.studies.study import LOADED, Study, job_overrides, sweeper_params
from embedlab.studies.trials import Trials, counted


@dataclass(frozen=True)
class Search:
    """`rows` are the trials, best first. `winner` is the best setting, trained again and tested."""

    folder: Path
    rows: list[dict[str, Any]]
    winner: Run
    winning_overrides: list[str]

    def table(self, top: int | None = None) -> list[list[str]]:
        return trial_table(self.rows[:top])

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each trial, best first."""
        keys = list(self.rows[0]["setting"])
        header = ["trial", *keys, f"val_{self.rows[0]['metric']}", "state"]
        rows = (
            [r["trial"], *map(r["setting"].get, keys), r["score"], r["state"]] for r in self.rows
        )
        return render.frame([header, *rows])


def setting_text(value: Any) -> str:
    """Null leaves a setting to the class's own default."""
    return (
        f"{value:.3g}" if isinstance(value, float) else "default" if value is None else str(value)
    )


def trial_table(rows: list[dict[str, Any]]) -> list[list[str]]:
    keys = list(rows[0]["setting"])
    lines = [["trial", *keys, f"val {rows[0]['metric']}", "state"]]
    for row in rows:
        values = (row["setting"].get(key, "") for key in keys)
        cells = list(map(setting_text, values))
        score = "" if row["score"] is None else f"{row['score']:.4f}"
        lines.append([str(row["trial"]), *cells, score, row["state"]])
    return lines


@recording()  # so that a note which the data and the winner both give is shown once
def tune(given: Sequence[str], trust: bool) -> Search:
    own, given = take(given, "trials", "search", "final_runs")
    total = checked(yaml.safe_load(own.get("trials", "50")), Count, "trials")
    final_runs = checked(yaml.safe_load(own.get("final_runs", "5")), Count, "final_runs")
    overrides = job_overrides(given)
    study = Study.from_overrides("search", given, overrides, trust)
    trust = pipeline.is_trusted(overrides, trust)
    overrides = _with_validation(overrides, trust)
    space = space_of(own.get("search"), overrides, sweeper_params(given, overrides), trust)
    trials = Trials(study.folder, overrides, space, total, trust)
    begin_or_join(study, trials)
    _run_trials(study, trials)

    rows = _rows(trials)
    if not rows or rows[0]["state"] != "complete":
        reason = rows[-1]["error"] if rows else ""
        raise UserError(f"No trial succeeded. The last said: {reason}")
    best = [*overrides, *as_overrides(rows[0]["setting"])]
    winner, final = _train_winner(study, best, final_runs, trust)
    result = Search(study.folder, rows, winner, final)
    place = winner.folder.relative_to(study.folder).as_posix()
    study.save(rows=rows, winner=place, winning_overrides=final)
    files.write_csv(study.folder / "results.csv", result.table())
    atomic.write(study.folder / "results.md", render.markdown(result.table()).encode())
    return result


def _run_trials(study: Study, trials: Trials) -> None:
    reused = sum(trial.state.is_finished() for trial in counted(trials.open()))
    log.info(f"Searching {', '.join(trials.space)} in {count(trials.total, 'trial')}")
    log.info(f"Reused {count(reused, 'trial')} from earlier commands")
    workers = min(study.launcher.width(), trials.most_at_once) if reused < trials.total else 0
    try:
        errors = study.launcher.run(Trials.work, [trials] * workers, study.folder)
        if error := next(filter(None, errors), None):
            raise UserError(error)
        trials.wait()
    except KeyboardInterrupt:
        study.say_how_to_continue()
        raise


def _train_winner(study: Study, best: list[str], runs: int, trust: bool) -> tuple[Run, list[str]]:
    """On fresh seeds, so that its luck with its own does not count. Writes best.yaml.

    Returns the run, and the overrides that train it.
    """
    config = configs.compose(best)
    final = [*best, f"seed={config['seed'] + config['runs']}", f"runs={runs}"]
    if error := study.run([final])[0]:
        raise UserError(f"The winner failed to train again: {error}")
    winner = open_run(study.folder_of(final), trust)
    # As it was trained, but with the trial's seeds, today's paths and no share of the cores.
    saved = winner.config | {key: config[key] for key in ("seed", "runs", "dataset")}
    saved["trainer"] = saved["trainer"] | {"workers": config["trainer"]["workers"]}
    files.write_config(study.folder / "best.yaml", saved)
    return winner, final


def _with_validation(overrides: list[str], trust: bool) -> list[str]:
    """The probe's usual protocols hold nothing out to tune on, so a search adds that."""
    config = configs.compose(overrides)
    if config["task"].get("name") != "probe":
        return overrides
    data, added = pipeline.load_data(overrides, LOADED, trust).data, []
    if data.kind == "graph" and data.labels is None:
        added = ["task=link"]
    elif data.kind == "graph" and data.multilabel and config["task"]["val"] is None:
        added = ["task.val=0.1", f"task.train={config['task']['train'] or 0.4}"]
    if added:
        log.info(f"A search needs a validation part, so this was added: {' '.join(added)}")
    return [*overrides, *added]


def _rows(trials: Trials) -> list[dict[str, Any]]:
    """Trials are numbered without the killed ones."""
    as_it_stands = dict(leaves(configs.compose(trials.overrides)))

    def rank(numbered: tuple[int, FrozenTrial]) -> float:
        trial = numbered[1]
        return trial.values[0] if trial.state == TrialState.COMPLETE else math.inf

    return [
        {
            "trial": number,
            "setting": {key: trial.params.get(key, as_it_stands.get(key)) for key in trials.space},
            "state": trial.state.name.lower(),
            **{key: trial.user_attrs.get(key) for key in ("metric", "score", "error")},
        }
        for number, trial in sorted(enumerate(counted(trials.open())), key=rank)
        if trial.state.is_finished()
    ]
