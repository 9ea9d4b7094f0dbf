"""The sections of a sweep's, a search's or a table's page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from embedlab.errors import UserError
from embedlab.opening import open_run
from embedlab.report import figures
from embedlab.report.figures import Gallery
from embedlab.report.page import Bold, Section
from embedlab.report.run_page import metrics_section
from embedlab.runs.results import style_of
from embedlab.studies.search import trial_table
from embedlab.studies.sweep import Ranking


def study_sections(folder: Path, study: dict[str, Any], gallery: Gallery) -> Iterator[Section]:
    if not study.keys() & {"rows", "cells"}:
        raise UserError(
            f"The {study['kind']} in {folder} is unfinished. Run it again to finish it."
        )
    if study["kind"] == "table":
        images = [table_figure(study, gallery)] if study["figure"] else []
        key = "In brackets: the published figure, and the difference."
        for row, column in study.get("bold", ()):
            study["grid"][row][column] = Bold(study["grid"][row][column])
        yield Section("Results", [key, *study["notes"]], images, [study["grid"]])
        return

    rows = study["rows"]
    if study["kind"] == "sweep":
        failed = [f"Failed: {job}: {error}" for job, error in study["failures"]]
        yield Section(
            "Settings, ranked by validation", failed, tables=[Ranking(folder, rows, []).table()]
        )
        metric = next(iter(rows[0]["val"]), "") if rows else ""
        styles = rows[0].get("styles", {}) if rows else {}
        scored = [
            (r["number"], r["setting"], r["val"][metric]["mean"])
            for r in rows
            if metric in r["val"]
        ]
    else:
        winner = open_run(folder / study["winner"])
        styles = winner.metrics["styles"]
        yield metrics_section(winner, "The winner, on fresh seeds")
        yield Section("Trials, ranked by validation", tables=[trial_table(rows[:50])])
        metric = rows[0]["metric"]
        scored = [
            (row["trial"], row["setting"], row["score"]) for row in rows if row["score"] is not None
        ]
    if len(scored) > 1:
        _, settings, scores = zip(*sorted(scored, key=lambda row: row[0]), strict=True)
        unit = "setting" if study["kind"] == "sweep" else "completed trial"
        figure = figures.progress(scores, style_of(metric, styles).as_loss(1), metric, unit)
        yield Section("Progress", images=[gallery.embed("progress", figure)])
        figure = figures.bars(importances(settings, scores), "share of the variation in the score")
        note = "By a forest of regression trees, fitted from the settings to their scores."
        yield Section("Which parameters mattered", [note], [gallery.embed("importance", figure)])


def table_figure(study: dict[str, Any], gallery: Gallery) -> str:
    return gallery.embed(
        "table", figures.table_lines(study["cells"], study["x_label"], study["figure"])
    )


def importances(
    settings: tuple[dict[str, Any], ...], scores: tuple[float, ...]
) -> dict[str, float]:
    from sklearn.ensemble import ExtraTreesRegressor

    def ranks(values: list[Any]) -> np.ndarray:
        try:
            return np.unique(np.array(values, float), return_inverse=True)[1]
        except (TypeError, ValueError):
            return np.unique(list(map(str, values)), return_inverse=True)[1]

    keys = list(settings[0])
    x = np.stack([ranks([setting[key] for setting in settings]) for key in keys], 1)
    forest = ExtraTreesRegressor(200, random_state=0).fit(x, scores)
    return dict(zip(keys, forest.feature_importances_.tolist(), strict=True))
