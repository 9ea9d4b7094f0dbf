"""`tune`: TPE over a space of settings, judged on validation alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
import yaml
from msgspec import Struct
from optuna.trial import TrialState

from embedlab import atomic, pipeline
from embedlab.config import compose as configs
from embedlab.config.build import checked
from embedlab.console import log
from embedlab.contracts.values import Count
from embedlab.errors import UserError
from embedlab.opening import open_run
from embedlab.runs import files
from embedlab.runs.run import Run
from embedlab.studies import render
from embedlab.studies.study import LOADED, STUDY, Study, read_study
from embedlab.studies.trials import Space, Trials


class SearchFile(Struct, forbid_unknown_fields=True):
    space: Space


@dataclass(frozen=True)
class Search:
    """`rows` are the trials, best first. `winner` is the best setting, trained again and tested."""

    folder: Path
    rows: list[dict[str, Any]]
    winner: Run

    def table(self, top: int | None = None) -> list[list[str]]:
        return trial_table(self.rows[:top])


def trial_table(rows: list[dict[str, Any]]) -> list[list[str]]:
    keys = list(rows[0]["setting"])
    lines = [["trial", *keys, f"val {rows[0]['metric']}", "state"]]
    for row in rows:
        values = (row["setting"].get(key, "") for key in keys)
        cells = [f"{v:.3g}" if isinstance(v, float) else str(v) for v in values]
        score = "" if row["score"] is None else f"{row['score']:.4f}"
        lines.append([str(row["trial"]), *cells, score, row["state"]])
    return lines


def tune(overrides: Sequence[str], trust: bool) -> Search:
    study, overrides = Study.from_overrides("search", overrides, trust)
    own, overrides = configs.take(overrides, "trials", "search", "final_runs")
    total = checked(yaml.safe_load(own.get("trials", "50")), Count, "trials")
    final_runs = checked(yaml.safe_load(own.get("final_runs", "5")), Count, "final_runs")
    overrides = _with_validation(overrides, trust)
    space = _space(own.get("search"), overrides)

    # Workers and later calls may add to a study only if they mean the same one.
    identity = {
        "config": pipeline.identity(configs.compose(overrides)),
        "data": pipeline.load_data(overrides, LOADED, trust).fingerprint,
        "space": files.plain(space),
    }
    if (study.folder / STUDY).exists():
        if changed := [k for k in identity if read_study(study.folder).get(k) != identity[k]]:
            raise UserError(f"{study.folder} holds a search with another {changed[0]}.")
    else:
        study.save(**identity)

    trials = Trials(study.folder, overrides, space, total, trust)
    log.info(f"Searching {', '.join(space)} in {total} trials")
    try:
        errors = study.launcher.run(
            Trials.work, [trials] * min(study.launcher.width(), total), study.folder
        )
        if error := next(filter(None, errors), None):
            raise UserError(error)
        trials.wait()
    except KeyboardInterrupt:
        study.say_how_to_continue()
        raise

    stored = trials.open()
    rows = _rows(stored)
    if not rows or rows[0]["state"] != "complete":
        reason = rows[-1]["error"] if rows else ""
        raise UserError(f"No trial succeeded. The last said: {reason}")
    best = [*overrides, *configs.as_overrides(rows[0]["setting"])]
    config = configs.compose(best)
    atomic.write(study.folder / "best.yaml", files.as_yaml(config))
    # Fresh seeds, so that the winner's luck with its own does not count.
    final = [*best, f"seed={config['seed'] + config['runs']}", f"runs={final_runs}"]
    if error := study.run([final])[0]:
        raise UserError(f"The winner failed to train again: {error}")

    winner = study.folder_of(final)
    result = Search(study.folder, rows, open_run(winner, trust=True))
    study.save(**identity, rows=rows, winner=winner.relative_to(study.folder).as_posix())
    files.write_csv(study.folder / "results.csv", result.table())
    atomic.write(study.folder / "results.md", render.markdown(result.table()).encode())
    return result


def _with_validation(overrides: list[str], trust: bool) -> list[str]:
    """The probe's usual protocols hold nothing out to tune on, so a search adds that."""
    config = configs.compose(overrides)
    if not config["task"]["_target_"].endswith(".Probe"):
        return overrides
    data, added = pipeline.load_data(overrides, LOADED, trust).data, []
    if data.kind == "graph" and data.labels is None:
        added = ["task=link"]
    elif data.kind == "graph" and data.multilabel and config["task"]["val"] is None:
        added = ["task.val=0.1", f"task.train={config['task']['train'] or 0.4}"]
    if added:
        log.info(f"To have something to validate on: {' '.join(added)}")
    return [*overrides, *added]


def _space(name: str | None, overrides: list[str]) -> Space:
    """The named space or the model's own, less the keys that the user has fixed."""
    name = name or configs.chosen("model", overrides)
    space = checked(configs.read_named("search", name), SearchFile, f"search={name}").space
    fixed = dict(map(configs.split_override, overrides))
    space = {key: values for key, values in space.items() if key not in fixed}
    if not space:
        raise UserError(f"Every key of search={name} is already given, so nothing is left to tune.")
    if moving := [key for key in space if key.partition(".")[0] in ("task", "dataset", "seed")]:
        raise UserError(
            f"A search cannot vary {moving[0]}: trials must be judged on the same data."
        )
    configs.compose([*overrides, *(f"{key}=null" for key in space)])  # names a misspelt key
    return space


def _rows(stored: optuna.Study) -> list[dict[str, Any]]:
    trials = [t for t in stored.trials if t.state.is_finished() and "killed" not in t.user_attrs]
    trials.sort(
        key=lambda t: (
            t.state != TrialState.COMPLETE,
            t.value if t.state == TrialState.COMPLETE else 0,
        )
    )
    return [
        {
            "trial": trial.number,
            "setting": trial.params,
            "state": trial.state.name.lower(),
            **{key: trial.user_attrs.get(key) for key in ("metric", "score", "error")},
        }
        for trial in trials
    ]
