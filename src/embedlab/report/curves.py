"""Learning curves, of one run or of several."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from embedlab.report.gallery import Gallery, chart, colour, shortened
from embedlab.report.page import Image, Section
from embedlab.runs.run import Run

Seed = dict[str, Any]  # an entry of `Run.history`

_MOST_SEEDS = 20
_TITLES = {"lr": "learning rate", "dot_auc": "auc of the dot product"}


def kept_seed(run: Run) -> Seed:
    best = run.metrics["best"]
    return next(seed for seed in run.history if all(seed[key] == best[key] for key in best))


def curves_section(run: Run, gallery: Gallery) -> Iterator[Section]:
    """Nothing, if training took a single epoch."""
    seed = kept_seed(run)
    if len(seed["history"]["loss"]) < 2:
        return
    others = [other for other in run.history[:_MOST_SEEDS] if other is not seed]
    charts = _charts(seed)
    scores = [quantity for quantity, names in charts.items() if "training" not in names]
    if scores and "validation" not in charts["loss"]:  # then the first score stands in for it
        charts["loss"] |= charts.pop(scores[0])
    images = [
        _embedded(gallery, quantity, _one_run(quantity, names, seed, others))
        for quantity, names in charts.items()
    ]
    note = "The dotted line marks the epoch whose weights were kept."
    if others:
        note += f" The strong lines are seed {seed['seed']}, and the faint ones are other runs."
    yield Section("Learning curves", [note], images=images)


def compared_curves_section(runs: dict[str, Run], gallery: Gallery) -> Iterator[Section]:
    seeds = {label: kept_seed(run) for label, run in runs.items()}
    colours = {label: colour(number) for number, label in enumerate(runs)}
    seeds = {label: seed for label, seed in seeds.items() if len(seed["history"]["loss"]) > 1}
    quantities = dict.fromkeys(quantity for seed in seeds.values() for quantity in _charts(seed))
    images = [_embedded(gallery, q, _several_runs(q, seeds, colours)) for q in quantities]
    notes = [
        "Each run's best seed. Solid lines are validation, and dashed ones training. "
        "A dot marks the epoch whose weights were kept."
    ]
    if short := [label for label in runs if label not in seeds]:
        notes.append(f"Trained in one epoch, and so without a curve: {', '.join(short)}.")
    if images:
        yield Section("Learning curves", notes, images=images)


def _charts(seed: Seed) -> dict[str, dict[str, str]]:
    """For each quantity, its name in the history for "training", "validation" or both."""
    charts: dict[str, dict[str, str]] = {"loss": {}}
    for name in seed["history"]:
        part = "validation" if name.startswith("val_") else "training"
        charts.setdefault(name.removeprefix("val_"), {})[part] = name
    return dict(sorted(charts.items(), key=lambda item: item[0] == "lr"))


def _embedded(gallery: Gallery, quantity: str, figure: Figure) -> Image:
    return gallery.embed("learning_curves" + f"_{quantity}" * (quantity != "loss"), figure)


def _epoch_chart(quantity: str) -> tuple[Figure, Any]:
    figure, axes = chart()
    axes.set(xlabel="epoch", ylabel=shortened(_TITLES.get(quantity, quantity)))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure, axes


def _line(axes: Any, seed: Seed, name: str, **style: Any) -> Any:
    values = np.array(seed["history"].get(name, []), float)  # None becomes NaN
    epochs = np.flatnonzero(~np.isnan(values))
    return axes.plot(epochs + 1, values[epochs], **style)[0]


def _one_run(quantity: str, names: dict[str, str], seed: Seed, others: list[Seed]) -> Figure:
    figure, left = _epoch_chart(quantity)
    lines = []
    for part, name in names.items():
        axes, own = left, name.removeprefix("val_")
        if own != quantity:
            axes = left.twinx()
            axes.spines.right.set_visible(True)
            axes.set(ylabel=shortened(_TITLES.get(own, own)))
            part = f"{part} (right)"
        hue = colour(part != "training")
        for other in others:
            _line(axes, other, name, color=hue, alpha=0.25, linewidth=0.6)
        marker = "o" if len(seed["history"][name]) < 20 else ""
        lines.append(_line(axes, seed, name, color=hue, label=part, marker=marker, ms=3, lw=1.3))
    epoch = seed["kept_epoch"]
    lines.append(left.axvline(epoch, color="#333", linestyle=":", label=f"kept: {epoch:,}"))
    figure.legend(handles=lines, loc="outside upper center", ncols=3, columnspacing=1)
    return figure


def _several_runs(quantity: str, seeds: dict[str, Seed], colours: dict[str, str]) -> Figure:
    figure, axes = _epoch_chart(quantity)
    lines = {}
    for label, seed in seeds.items():
        for part, name in _charts(seed).get(quantity, {}).items():
            style: Any = {"linestyle": "--", "lw": 0.7} if part == "training" else {"lw": 1.3}
            lines[label] = _line(axes, seed, name, color=colours[label], **style)
            epoch = seed["kept_epoch"]
            kept = np.array(seed["history"][name][epoch - 1 : epoch], float)
            axes.scatter(
                [epoch] * len(kept), kept, 25, colours[label], edgecolors="white", zorder=3
            )
    labels = [f" {shortened(label, 22)}" for label in lines]  # a leading _ would hide one
    figure.legend(lines.values(), labels, loc="outside upper center", ncols=2)
    figure.set_figheight(2.7 + 0.09 * len(lines))
    return figure
