"""A sweep's or a search's page."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedlab.console import count
from embedlab.opening import open_run
from embedlab.report import importance, naming, study_figures
from embedlab.report.gallery import Gallery
from embedlab.report.page import Bold, Page, Section, Table
from embedlab.report.run_page import scores_section, unbroken
from embedlab.runs import files
from embedlab.runs.results import style_of
from embedlab.studies.render import train_command
from embedlab.studies.search import setting_text, trial_table
from embedlab.studies.sweep import Ranking

_NAMING_KEY = re.compile(r"model|dataset|experiment|config|\w+\.(name|class_name|path)")
_COMMAND = "This command trains them:"


def sweep_page(folder: Path, study: dict[str, Any], gallery: Gallery) -> Page:
    rows = study["rows"]
    failed = [f"Failed: {job}: {error}" for job, error in study["failures"]]
    if not rows:
        return Page("Sweep", "Every job failed.", [Section("Failures", failed)])
    table = Ranking(folder, rows, []).table()
    metric = next(iter(rows[0]["val"]), "")
    if not metric:
        note = "These runs have no validation part, so there is no winner."
        sections = [Section("Every combination", [note, *failed], [Table(table, sortable=True)])]
    else:
        ranked = Section("Every combination, ranked by validation", failed, [_ranked(table, rows)])
        alike = [row for row in rows if metric in row["val"]]
        sections = [_sweep_winner(folder, alike), ranked, *_sweep_effects(folder, alike, gallery)]
    keys = ", ".join(rows[0]["setting"]) or "seeds"
    subtitle = f"{count(len(rows), 'combination')} of {keys}."
    return Page(f"Sweep: {_title_of_sweep(folder, rows)}", subtitle, sections)


def search_page(folder: Path, study: dict[str, Any], gallery: Gallery) -> Page:
    trials, winner = study["rows"], open_run(folder / study["winner"])
    best, metric = trials[0], trials[0]["metric"]
    won = f"Trial {best['trial']} was best, with a validation {metric} of {best['score']:.4f}."
    chosen = Section(
        "The winning settings",
        [won + _tie([trial["score"] for trial in trials], "trial")],
        [_settings_table(best["setting"])],
        snippets={_COMMAND: _command(study.get("winning_overrides"), folder / "best.yaml")},
    )
    progress = study_figures.progress(trials, style_of(metric, winner.metrics["styles"]))
    notes = ["A pruned trial was stopped early, since it was behind the others."]
    notes = notes * any(trial["state"] == "pruned" for trial in trials)
    notes += [f"Trial {t['trial']} failed: {t['error']}" for t in trials if t["error"]]
    ranked = Section(
        "Trials, ranked by validation",
        notes,
        [_ranked(trial_table(trials), trials)],
        [gallery.embed("progress", progress)],
    )
    sections = [chosen, scores_section(winner, "The winner, trained again on fresh seeds"), ranked]
    settings, scores = [t["setting"] for t in trials], [t["score"] for t in trials]
    if (complete := len(scores) - scores.count(None)) > 1:  # those come first
        noise = importance.noise_of_search(winner.history, metric, study["config"].get("runs", 1))
        noise = noise or importance.no_noise(winner.history)
        mattered = importance.importance_section(
            settings[:complete], scores[:complete], noise, "final_runs", gallery
        )
        if complete < len(trials):
            left_out = "Only complete trials count here, so the worst settings may be missing."
            mattered = replace(mattered, notes=[*mattered.notes, left_out])
        sections += [_against_each(settings, scores, metric, gallery), mattered]
    subtitle = f"{count(len(trials), 'trial')}. {winner.record['data']}."
    return Page(f"Search: {naming.title_of([winner])}", subtitle, sections)


def _title_of_sweep(folder: Path, rows: list[dict[str, Any]]) -> str:
    """A sweep can have thousands of runs, so one is opened for each model and dataset."""
    examples: dict[object, str] = {}
    for row in rows:
        names = [value for key, value in row["setting"].items() if _NAMING_KEY.fullmatch(key)]
        examples.setdefault(tuple(names), row["folders"][0])
    return naming.title_of(open_run(folder / place) for place in examples.values())


def _tie(scores: Sequence[float | None], noun: str) -> str:
    """Of the first score with the others."""
    others = sum(math.isclose(s, scores[0] or 0, rel_tol=1e-9) for s in scores[1:] if s is not None)
    return f" {count(others, f'other {noun}')} had the same score." if others else ""


def _sweep_winner(folder: Path, rows: list[dict[str, Any]]) -> Section:
    best = rows[0]
    main = next(iter(best["val"]))
    tie = _tie([row["val"][main]["mean"] for row in rows], "combination")
    scores = [
        f"{title} {metric} {unbroken(summary)}"
        for part, title in (("val", "validation"), ("test", "test"))
        for metric, summary in list(best[part].items())[:1]
    ]
    saved = folder / best["folders"][0] / files.CONFIG
    section = Section(
        "The winning settings",
        [f"Chosen on validation. They have {', and '.join(scores)}.{tie}"],
        snippets={_COMMAND: _command(best.get("overrides"), saved)},
    )
    return replace(section, tables=[_settings_table(best["setting"])] if best["setting"] else [])


def _sweep_effects(folder: Path, rows: list[dict[str, Any]], gallery: Gallery) -> Iterator[Section]:
    if len(rows) > 1:
        metric = next(iter(rows[0]["val"]))
        settings, scores = [r["setting"] for r in rows], [r["val"][metric]["mean"] for r in rows]
        noise = importance.noise_of_sweep([row["val"][metric]["values"] for row in rows])
        noise = noise or importance.no_noise(open_run(folder / rows[0]["folders"][0]).history)
        yield _against_each(settings, scores, metric, gallery)
        yield importance.importance_section(settings, scores, noise, "runs", gallery)


def _against_each(
    settings: list[dict[str, Any]], scores: Sequence[float | None], metric: str, gallery: Gallery
) -> Section:
    images = [
        gallery.embed(
            f"score_against_{key}",
            study_figures.score_against(key, [s[key] for s in settings], scores, metric),
        )
        for key in settings[0]
    ]
    note = "The star is the winner."
    note += " A cross at the bottom is a trial that was pruned or failed." * (None in scores)
    return Section("The score against each setting", [note], images=images)


def _command(overrides: list[str] | None, saved: Path) -> str:
    """A study of release 0.1.0 did not record its winner's overrides."""
    return train_command([f"config={saved}"] if overrides is None else overrides)


def _settings_table(setting: dict[str, Any]) -> Table:
    rows = ([key, setting_text(value)] for key, value in setting.items())
    return Table([["setting", "value"], *rows])


def _ranked(lines: list[list[str]], rows: list[dict[str, Any]]) -> Table:
    """The score that ranks comes before the settings, where even a narrow screen shows it."""
    at = 1 + len(rows[0]["setting"])
    header, winner, *others = ([line[0], line[at], *line[1:at], *line[at + 1 :]] for line in lines)
    return Table([header, list(map(Bold, winner)), *others], sortable=True)
