"""A page that sets several runs side by side."""

from collections.abc import Callable
from typing import Any

from embedlab.console import count
from embedlab.loading import is_same_data
from embedlab.report import naming, study_figures
from embedlab.report.curves import compared_curves_section
from embedlab.report.gallery import Gallery
from embedlab.report.page import Bold, Page, Section, Table
from embedlab.report.run_page import unbroken
from embedlab.runs.results import style_of
from embedlab.runs.run import Run
from embedlab.runs.summary import metric_title

_PARTS = {"val": "validation", "test": "test"}


def comparison_page(runs: list[Run], gallery: Gallery) -> Page:
    labelled = _labelled(runs)
    sections = [
        _scores(labelled, gallery),
        *compared_curves_section(labelled, gallery),
        _differences(labelled),
    ]
    places = (
        f"{label} is the folder {run.folder.name}"
        for label, run in labelled.items()
        if label != run.folder.name
    )
    subtitle = ". ".join([count(len(runs), "run folder"), *places]) + "."
    return Page(f"Comparison: {naming.title_of(runs)}", subtitle, sections)


def _labelled(runs: list[Run]) -> dict[str, Run]:
    """By the shortest kind of name that tells them all apart."""
    namers: list[Callable[[Run], str]] = [
        naming.model_name,
        lambda run: naming.title_of([run]),
        lambda run: run.folder.name,
    ]
    for name_of in namers:
        if len(labelled := {name_of(run): run for run in runs}) == len(runs):
            return labelled
    return {f"{number}: {run.folder.name}": run for number, run in enumerate(runs, 1)}


def _scores(runs: dict[str, Run], gallery: Gallery) -> Section:
    obstacle = _why_not_comparable(list(runs.values()))
    columns: list[list[Any]] = [["name", *runs]]
    metrics = dict.fromkeys(m for run in runs.values() for p in _PARTS for m in run.metrics[p])
    for metric in metrics:
        for part, title in _PARTS.items():
            if any(metric in run.metrics[part] for run in runs.values()):
                cells = _column(list(runs.values()), part, metric, marks_best=not obstacle)
                columns.append([f"{title}\n{metric_title(metric)}", *cells])
    columns.append(["runs", *(len(run.history) for run in runs.values())])
    seconds = (run.metrics["seconds"]["fit"] / len(run.history) for run in runs.values())
    columns.append(["seconds\nper run", *(f"{each:.2f}" for each in seconds)])

    images = []
    for main in dict.fromkeys(m for run in runs.values() for m in list(run.metrics["test"])[:1]):
        values = {
            label: run.metrics["test"].get(main, {}).get("values", [])
            for label, run in runs.items()
        }
        figure = study_figures.scores_by_run(values, f"test {main}")
        images.append(gallery.embed(f"test_{main}", figure))
    notes = [obstacle or "The best mean of a column is bold. A small lead may be noise."]
    notes += ["In the chart, a dot is one seed or split, and the bar is their mean."] * bool(images)
    table = Table(list(zip(*columns, strict=True)), sortable=True)
    return Section("Scores", notes, [table], images)


def _column(runs: list[Run], part: str, metric: str, marks_best: bool) -> list[str]:
    summaries = [run.metrics[part].get(metric) for run in runs]
    styles = {name: style for run in runs for name, style in run.metrics["styles"].items()}
    means = [summary["mean"] for summary in summaries if summary]
    best = min(means, key=style_of(metric, styles).as_loss) if marks_best and means[1:] else None
    return [
        (Bold if summary["mean"] == best else str)(unbroken(summary)) if summary else ""
        for summary in summaries
    ]


def _why_not_comparable(runs: list[Run]) -> str | None:
    newest = max((run.record for run in runs), key=lambda record: record["format"])
    if not all(is_same_data(run.record, newest["data_fingerprint"]) for run in runs):
        return "These runs are on different data, so their scores cannot be compared directly."
    # Release 0.1.0 did not record its splits.
    splits = {frozenset(s.get("split_fingerprint", "") for s in run.history) for run in runs}
    if len(splits - {frozenset([""])}) > 1:
        return "These runs have different splits, so their scores cannot be compared directly."
    return None


def _differences(runs: dict[str, Run]) -> Section:
    settings = list(map(naming.settings_of, runs.values()))
    keys = sorted({key for own in settings for key in own})
    rows = [
        [key, *naming.shown_side_by_side([own.get(key, "") for own in settings])]
        for key in keys
        if any(own.get(key) != settings[0].get(key) for own in settings)
    ]
    notes = ["A blank means that a run has no such setting, or left it null."]
    notes = notes if rows else ["All the settings are the same."]
    hashes: dict[str, set[str]] = {}
    for run in runs.values():
        for name, digest in run.record["sources"].items():
            hashes.setdefault(name, set()).add(digest)
    if edited := [name for name, seen in hashes.items() if len(seen) > 1]:
        notes.append(f"This code was edited between the runs: {', '.join(edited)}.")
    return Section("Settings that differ", notes, [Table([["setting", *runs], *rows])] * bool(rows))
