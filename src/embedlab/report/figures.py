"""Figures for a paper. Each function draws one, and `Gallery` saves them."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from embedlab import atomic
from embedlab.console import log, printable
from embedlab.report.points import Points

_TAB20 = [matplotlib.colors.to_hex(matplotlib.colormaps["tab20"](number)) for number in range(20)]
COLOURS = _TAB20[::2] + _TAB20[1::2]
_CJK_FONTS = ("Noto Sans CJK", "Source Han Sans", "PingFang", "Microsoft YaHei", "WenQuanYi")
_MOST_CLASSES = 25


@contextmanager
def paper_style() -> Iterator[None]:
    installed = sorted(font_manager.get_font_names())
    fallback = [name for start in _CJK_FONTS for name in installed if name.startswith(start)][:1]
    settings: Any = {
        "font.family": ["DejaVu Sans", *fallback],
        "font.size": 9,
        "text.parse_math": False,  # "$" in a name is a dollar
        "svg.fonttype": "none",  # text stays text, in the reader's own fonts
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
        "figure.constrained_layout.use": True,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        yield
    if any("Glyph" in str(warning.message) for warning in caught):
        log.warning("PNG figures lack some characters. Install Noto Sans CJK, or use --format svg.")


@dataclass(frozen=True)
class Gallery:
    folder: Path
    format: str

    def save(self, name: str, figure: Figure) -> None:
        self.folder.mkdir(exist_ok=True)
        with atomic.replacing(self.folder / f"{name}.{self.format}") as scratch:
            figure.savefig(scratch, format=self.format, dpi=200)

    def embed(self, name: str, figure: Figure) -> str:
        """Save the figure, and return it as an address that needs no file."""
        self.save(name, figure)
        figure.set_layout_engine("none")  # it is laid out by now
        figure.savefig(content := io.BytesIO(), format="svg")
        return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()


def _short(text: str, most: int = 32) -> str:
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def learning_curves(histories: list[dict[str, list[float]]]) -> Figure:
    """Each seed faintly, and the mean over the seeds that were still training."""
    names = list(histories[0])
    figure = Figure((3.2 * len(names), 2.7))
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        curves = np.full((len(histories), max(len(h[name]) for h in histories)), np.nan)
        for curve, history in zip(curves, histories, strict=True):
            curve[: len(history[name])] = history[name]
        epochs = np.arange(1, curves.shape[1] + 1)
        axes.plot(epochs, curves[:20].T, color=COLOURS[0], alpha=0.2, linewidth=0.7)
        axes.plot(epochs, np.nanmean(curves, 0), color=COLOURS[0], marker="o" * (len(epochs) < 20))
        title = name.replace("val_", "validation ") if name != "loss" else "training loss"
        axes.set(xlabel="epoch", title=title)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return figure


def confusion(cells: list[list[int]], classes: list[str]) -> Figure:
    truth, guess, counts = np.array(cells).T
    uses = np.bincount(np.concatenate([truth, guess]), np.tile(counts, 2))
    shown = np.sort(np.argsort(-uses, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(uses))])
    inside = np.isin(truth, shown) & np.isin(guess, shown)
    matrix = np.zeros((len(shown), len(shown)), int)
    matrix[shown.searchsorted(truth[inside]), shown.searchsorted(guess[inside])] = counts[inside]
    shares = matrix / matrix.sum(1, keepdims=True).clip(1)

    figure = Figure((2.6 + 0.32 * len(shown),) * 2)
    axes, labels = figure.subplots(), [_short(classes[number], 20) for number in shown]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*matrix.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(
            column, row, f"{matrix[row, column]:,}", ha="center", va="center", size=8, c=colour
        )
    slant: Any = {"rotation": 45, "ha": "right"} if max(map(len, labels)) > 4 else {}
    axes.set_xticks(range(len(shown)), labels, **slant)
    axes.set_yticks(range(len(shown)), labels)
    axes.set(xlabel="predicted", ylabel="true")
    if len(shown) < np.count_nonzero(uses):
        axes.set_title(f"the {len(shown)} commonest classes")
    return figure


def scatter(points: Points, places: np.ndarray, edges: np.ndarray | None = None) -> Figure:
    """A 2D map, or with [2, edges] `edges` a drawing of the graph."""
    figure = Figure((9 + 1.6 * bool(points.legend), 7) if len(places) > 100 else (7.5, 5.5))
    axes: Any = figure.subplots()
    axes.set_axis_off()
    if edges is not None:
        axes.add_collection(
            LineCollection(list(places[edges.T]), colors="#bbb", linewidths=0.5, zorder=0)
        )
    least = float(np.clip(3000 / len(places), 3, 40))
    colours = np.array([*COLOURS, "#999999" if points.legend else COLOURS[0]])[points.groups]
    sizes = least + 130 * points.sizes
    axes.scatter(
        *places[::-1].T,
        s=sizes[::-1],
        c=colours[::-1],
        alpha=0.7,
        linewidths=0,
        rasterized=len(places) > 2000,
    )
    axes.scatter(*places[points.highlighted].T, s=180, facecolors="none", edgecolors="crimson")
    axes.margins(0.08)
    if points.legend:
        marks = [
            Line2D([], [], color=c, marker="o", linestyle="") for c in COLOURS[: len(points.legend)]
        ]
        figure.legend(
            marks,
            [f" {_short(name, 20)}" for name in points.legend],
            loc="outside right upper",
            frameon=False,
        )
    chosen = sorted(np.flatnonzero(points.chosen), key=lambda point: not points.highlighted[point])
    _label(figure, axes, [points.names[point] for point in chosen], places[chosen])
    return figure


def _label(figure: Figure, axes: Any, names: list[str], places: np.ndarray) -> None:
    """Each label takes the nearest free spot on a spiral around its point, with a line to it."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    turns = np.arange(600)
    spiral = (11 + 0.7 * turns)[:, None] * np.stack([np.sin(2.4 * turns), np.cos(2.4 * turns)], 1)
    anchors = axes.transData.transform(places)
    taken = [(anchor, np.array([3.0, 3.0])) for anchor in anchors]  # centres and half sizes
    box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for name, place, anchor in zip(names, places, anchors, strict=True):
        text = axes.text(*place, _short(name), size=8, ha="center", va="center", bbox=box, zorder=4)
        half, centres = text.get_window_extent().size / 2 + 2, anchor + spiral
        free = ((centres - half >= axes.bbox.min) & (centres + half <= axes.bbox.max)).all(1)
        for other, other_half in taken:
            free &= (np.abs(centres - other) > half + other_half).any(1)
        taken.append((centres[free.argmax()], half))
        text.set_position(spot := axes.transData.inverted().transform(taken[-1][0]))
        line = np.stack([place, spot]).T
        axes.plot(*line, color="#444", linewidth=0.5, zorder=3, scalex=False, scaley=False)


def progress(scores: Sequence[float], sign: float, metric: str, unit: str) -> Figure:
    """`sign` makes lower scores better."""
    figure = Figure((5, 3))
    axes, numbers = figure.subplots(), np.arange(1, len(scores) + 1)
    axes.scatter(numbers, scores, 14, alpha=0.6)
    best = sign * np.minimum.accumulate(sign * np.array(scores))
    axes.step(numbers, best, where="post", color=COLOURS[1], label="best so far")
    axes.set(xlabel=unit, ylabel=f"validation {metric}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return figure


def bars(shares: dict[str, float], label: str) -> Figure:
    figure = Figure((5, 1 + 0.35 * len(shares)))
    axes, names = figure.subplots(), sorted(shares, key=shares.__getitem__)
    axes.barh(list(map(_short, names)), [shares[name] for name in names])
    axes.set(xlabel=label, xlim=(0, 1))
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
            "color": COLOURS[families.index(family) % 20],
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
    figure.legend(loc="outside right upper", frameon=False)
    return figure
