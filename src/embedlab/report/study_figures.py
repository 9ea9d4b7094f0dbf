"""Figures of many runs' scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from embedlab.contracts.metric import MetricStyle
from embedlab.report.gallery import GREY, chart, colour, shortened

NOISE = "noise between runs"
_MOST_CATEGORIES = 6  # more numbers than this go on a number line


def progress(trials: list[dict[str, Any]], style: MetricStyle) -> Figure:
    """`trials` are a search's rows, best first. Each is drawn at its number in the table."""
    figure, axes = chart()
    scored = sorted((row["trial"], row["score"]) for row in trials if row["score"] is not None)
    numbers, scores = np.array(scored).T
    sign = style.as_loss(1)
    best = sign * np.minimum.accumulate(sign * scores)
    axes.step(numbers, best, where="post", color=GREY, label="best so far", zorder=0)
    axes.scatter(numbers, scores, 16, colour(0))
    winner = f"best: trial {trials[0]['trial']}"
    axes.scatter(trials[0]["trial"], trials[0]["score"], 110, colour(1), marker="*", label=winner)
    if unscored := [row["trial"] for row in trials if row["score"] is None]:
        _tick_marks(axes, unscored, "no score")
    axes.set(xlabel="trial", ylabel=f"validation {trials[0]['metric']}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3, columnspacing=0.8, handletextpad=0.4)
    return figure


def score_against(
    key: str, values: Sequence[Any], scores: Sequence[float | None], metric: str
) -> Figure:
    """The first is the winner. A score of None is that of a trial which did not finish."""
    figure, axes = chart(2.6)
    places, heights = _along_axis(axes, values), np.array(scores, float)
    axes.scatter(places[1:], heights[1:], 16, colour(0), alpha=0.7)
    axes.scatter(places[0], heights[0], 110, colour(1), marker="*")
    if np.isnan(heights).any():
        _tick_marks(axes, places[np.isnan(heights)].tolist())
    axes.set(xlabel=shortened(key, 40), ylabel=f"validation {metric}")
    return figure


def _tick_marks(axes: Any, places: Sequence[float], label: str | None = None) -> None:
    """Along the bottom, for trials that have no height."""
    bottom = axes.get_xaxis_transform()
    axes.plot(places, [0.03] * len(places), "x", ms=4, color="#777", transform=bottom, label=label)
    axes.margins(y=0.15)


def _along_axis(axes: Any, values: Sequence[Any]) -> np.ndarray:
    """Sets up the x axis, and gives each value's place on it."""
    names, numbers = ordered(values)
    words = [name for name in names if np.isnan(_number(name))]
    if len(names) - len(words) > _MOST_CATEGORIES:
        places = _number_line(axes, np.nanmin(numbers), np.nanmax(numbers), words)
        return np.array([places.get(str(v), x) for v, x in zip(values, numbers, strict=True)])
    texts = list(map(_tick_text, names))
    slant: Any = {"rotation": 30, "ha": "right"} if sum(map(len, texts)) > 30 else {}
    axes.set_xticks(range(len(names)), texts, **slant)
    axes.set(xlim=(-0.5, len(names) - 0.5))
    return np.array([names.index(str(value)) for value in values])


def _number_line(axes: Any, low: float, high: float, words: list[str]) -> dict[str, float]:
    """Values such as "auto" stand left of the numbers, behind a line. Gives their places."""
    is_log = low > 0 and high > 20 * low
    axes.set(xscale="log" if is_log else "linear")
    axes.minorticks_off()

    def left_by(share: float) -> float:
        return low / (high / low) ** share if is_log else low - (high - low) * share

    places = {word: left_by(0.25 * number) for number, word in enumerate(words, 1)}
    if words:
        axes.axvline(left_by(0.1), color=GREY, linewidth=0.7, linestyle=":")
    ticks = (LogLocator(numticks=7) if is_log else MaxNLocator(5)).tick_values(low, high)
    labelled = {f"{tick:.4g}": tick for tick in ticks if left_by(0.06) <= tick <= high} | places
    axes.set_xticks(list(labelled.values()), list(map(_tick_text, labelled)))
    return places


def _tick_text(name: str) -> str:
    if np.isnan(number := _number(name)):
        return "default" if name == "None" else shortened(name, 18)
    return f"{number:.4g}"


def ordered(values: Sequence[Any]) -> tuple[list[str], np.ndarray]:
    """A setting's distinct values, with numbers in rising order; and each value, or else NaN."""
    numbers = {str(value): _number(str(value)) for value in values}
    names = sorted(numbers, key=lambda name: (np.nan_to_num(numbers[name], nan=np.inf), name))
    return names, np.array([numbers[str(value)] for value in values])


def _number(text: str) -> float:
    try:
        return float(text) if np.isfinite(float(text)) else np.nan
    except ValueError:
        return np.nan


def shares(by_setting: dict[str, float]) -> Figure:
    figure, axes = chart(0.9 + 0.3 * len(by_setting))
    names = sorted(by_setting, key=lambda name: (name != NOISE, by_setting[name]))
    colours = [GREY if name == NOISE else colour(0) for name in names]
    bars = axes.barh(range(len(names)), [by_setting[name] for name in names], color=colours)
    axes.bar_label(bars, fmt="{:.0%}", padding=3)
    axes.set_yticks(range(len(names)), [shortened(name, 24) for name in names])
    axes.set(xlabel="share of the variation", xlim=(0, 1.2), xticks=[])
    return figure


def scores_by_run(scores: dict[str, list[float]], label: str) -> Figure:
    """A dot for each seed or split, and a bar at their mean."""
    figure, axes = chart(0.9 + 0.35 * len(scores))
    for place, values in enumerate(scores.values()):
        if values:
            axes.scatter(values, [place] * len(values), 22, colour(place), alpha=0.6, linewidths=0)
            axes.vlines(np.mean(values), place - 0.3, place + 0.3, colour(place))
    axes.set_yticks(range(len(scores)), [shortened(name, 22) for name in scores])
    axes.set(xlabel=label, ylim=(len(scores) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    return figure


def table_lines(cells: list[dict[str, Any]], x_label: str, scale: str) -> Figure:
    """A line for each row of a table, over its columns."""
    figure = Figure((6.5, 3.6))
    axes, rows = figure.subplots(), dict.fromkeys(cell["row"] for cell in cells)
    families = list(dict.fromkeys(row.partition(",")[0] for row in rows))
    for row in rows:
        own = [cell for cell in cells if cell["row"] == row and cell["ours"] is not None]
        xs = [
            float(c["column"]) if c["column"].replace(".", "").isdecimal() else c["column"]
            for c in own
        ]
        family, variant, _ = row.partition(",")
        style: Any = {
            "color": colour(families.index(family)),
            "linestyle": "--" if variant else "-",
        }
        spread = [cell["std"] or 0 for cell in own]
        axes.errorbar(
            xs,
            [c["ours"] for c in own],
            spread,
            marker="o",
            ms=3,
            lw=1.2,
            elinewidth=0.5,
            label=row,
            **style,
        )
    axes.set(xlabel=x_label, ylabel=cells[0]["metric"].replace("_", " "))
    if scale == "log":
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right upper")
    return figure
