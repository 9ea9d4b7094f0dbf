"""The ways in which a map's points can be coloured. The first is the one that it opens with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np

from embedlab.report.gallery import COLOURS, GREY, shortened
from embedlab.report.points import Points
from embedlab.report.projections import unit_length
from embedlab.runs.run import Run

_MOST_CLUSTERS = 12
_BANDS = 6
_RARE = 0.025  # a class with a smaller share, such as IMAX, colours only what has no other
_INCLUDES_TRAINING = "The training set is included, so the model looks better than on test."


@dataclass(frozen=True)
class Colouring:
    title: str
    meaning: str
    legend: list[str]
    colours: list[str]
    groups: np.ndarray  # each point's position in `legend`
    members: np.ndarray | None = None  # if a point can be in several: a bit for each
    describes: bool = True  # whether to name a point's entry while another colouring is on


def colourings_of(run: Run, points: Points, neighbours: np.ndarray) -> list[Colouring]:
    if (values := run.output("values")) is not None:
        known = _of_values(run, points.rows, values)
    else:
        known = _of_classes(run, points.rows, neighbours)
    return [*known, _clusters(points)]


def _of_classes(run: Run, rows: np.ndarray, neighbours: np.ndarray) -> Iterator[Colouring]:
    kind, classes = run.record["kind"], run.classes
    if kind == "texts":
        if "word_classes" in run.details:
            leaning = np.array(run.details["word_classes"])[rows, None] == np.arange(len(classes))
            meaning = "A word's colour is the class whose score it raises most."
            yield _by_class("Class", meaning, classes, leaning, leaning, neighbours)
        return
    truth = _true_classes(run, rows)
    if truth is None or not truth.any():
        return
    noun = "genre" if kind == "ratings" else "class"
    meaning = f"The colour is the {noun} that the data gives."
    if truth.sum(1).max() > 1:
        meaning = (
            f"A point can have more than one {noun}, but has only one colour: "
            "that of the one which is most typical of its nearest neighbours."
        )
    title = "Genre" if kind == "ratings" else "True class"
    yield _by_class(title, meaning, classes, truth, truth, neighbours)
    if (probabilities := run.output("probabilities")) is None:
        return
    if "labels" in run.data:
        predicted = probabilities[rows].argmax(1)[:, None] == np.arange(len(classes))
        meaning = "The colour is the class that the model finds likeliest."
        is_known, is_right = truth.any(1), (truth & predicted).any(1)
    else:  # yes-or-no targets, each of which may be blank
        predicted, is_blank = probabilities[rows] >= 0.5, np.isnan(run.data["values"][rows])
        meaning = "The colour is a target for which the model says yes."
        is_known, is_right = ~is_blank.all(1), ((truth == predicted) | is_blank).all(1)
    yield _by_class("Predicted class", meaning, classes, predicted, truth, neighbours)
    yield _mistakes(np.asarray(is_known), np.asarray(is_right))


def _true_classes(run: Run, rows: np.ndarray) -> np.ndarray | None:
    """[points, classes] of booleans."""
    if run.record["kind"] == "ratings":
        return run.data["features/1"][rows, : len(run.classes)] > 0 if run.classes else None
    if (labels := run.data.get("labels")) is None:
        is_yes_or_no = run.classes and "values" in run.data
        return run.data["values"][rows] == 1 if is_yes_or_no else None
    labels = labels[rows]
    return labels > 0 if labels.ndim == 2 else labels[:, None] == np.arange(len(run.classes))


def _by_class(
    title: str,
    meaning: str,
    classes: Sequence[str],
    flags: np.ndarray,
    truth: np.ndarray,
    neighbours: np.ndarray,
) -> Colouring:
    """The classes that are commonest in `truth` get a colour, so that a class keeps its own."""
    kept = np.sort(np.argsort(-truth.sum(0), kind="stable")[: len(COLOURS)])
    has, legend, colours = flags[:, kept], [classes[c] for c in kept], COLOURS[: len(kept)]
    # How much commoner a class is among a point's neighbours than overall.
    typical = has[neighbours].mean(1) - has.mean(0)
    typical[:, has.mean(0) < _RARE] -= 2
    groups = np.where(has.any(1), np.where(has, typical, -np.inf).argmax(1), len(kept))
    members = (has << np.arange(len(kept))).sum(1) | 1 << groups
    if not has.any(1).all():
        rest = "other" if flags[~has.any(1)].any() else "none"
        legend, colours = [*legend, f"({rest})"], [*colours, GREY]
    return Colouring(
        title, meaning, legend, colours, groups, members if has.sum(1).max() > 1 else None
    )


def _mistakes(is_known: np.ndarray, is_right: np.ndarray) -> Colouring:
    groups, size = np.where(is_known, is_right, 2), 2 if is_known.all() else 3
    legend, colours = ["wrong", "right", "no label"], ["#d62728", "#9ecae1", GREY]
    meaning = f"Red marks a point whose predicted class is wrong. {_INCLUDES_TRAINING}"
    return Colouring("Mistakes", meaning, legend[:size], colours[:size], groups, describes=False)


def _of_values(run: Run, rows: np.ndarray, values: np.ndarray) -> Iterator[Colouring]:
    """Of several targets, the first."""
    predicted, truth = values.reshape(len(values), -1)[rows, 0], None
    if run.config["task"]["name"] == "regress":  # a user's task makes its own targets
        if "values" in run.data:
            truth = run.data["values"][rows, 0]
        else:
            truth = np.array([*run.classes, "nan"], float)[run.data["labels"][rows]]
    of = f" of {run.targets[0]}" if run.targets else ""
    if truth is None or np.isnan(truth).all():
        yield _banded("Predicted value", f"The colour is the model's value{of}.", predicted)
        return
    yield _banded("True value", f"The colour is the data's value{of}.", truth)
    yield _banded("Predicted value", f"The colour is the model's value{of}.", predicted, truth)
    meaning = f"The colour is the size of the model's error. {_INCLUDES_TRAINING}"
    yield _banded("Error", meaning, np.abs(predicted - truth), palette="YlOrRd")


def _banded(
    title: str,
    meaning: str,
    values: np.ndarray,
    like: np.ndarray | None = None,
    palette: str = "viridis",
) -> Colouring:
    """In bands that hold equally many of `like`, or else of the values themselves."""
    quantiles = np.nanquantile(values if like is None else like, np.arange(1, _BANDS) / _BANDS)
    cuts = np.unique(quantiles)
    ends = [f"{cut:,.0f}" if abs(cut) >= 1000 else f"{cut:.3g}" for cut in cuts]
    legend = [f"up to {ends[0]}", *map("{} to {}".format, ends, ends[1:]), f"over {ends[-1]}"]
    shades = matplotlib.colormaps[palette](np.linspace(0.12, 0.92, len(legend)))
    colours = list(map(matplotlib.colors.to_hex, shades))
    groups = np.where(np.isnan(values), len(legend), np.searchsorted(cuts, values))
    if np.isnan(values).any():
        legend, colours = [*legend, "(none)"], [*colours, GREY]
    return Colouring(title, meaning, legend, colours, groups)


def _clusters(points: Points) -> Colouring:
    from sklearn.cluster import KMeans

    size = int(np.clip(np.sqrt(len(points.names) / 3), 2, _MOST_CLUSTERS))
    found = KMeans(size, n_init=1, random_state=0).fit_predict(unit_length(points.vectors))
    leaders = np.sort(np.unique(found, return_index=True)[1])
    groups = (found[:, None] == found[leaders]).argmax(1)
    legend = [f"around {shortened(points.names[leader])}" for leader in leaders]
    meaning = "The colours are k-means clusters, each of which is named after its largest dot."
    return Colouring("Cluster", meaning, legend, COLOURS[: len(legend)], groups, describes=False)
