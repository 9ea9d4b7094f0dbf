"""The map of a run's vectors: the data of the interactive one, and still figures for a paper."""

from typing import Any

import numpy as np
import textalloc
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from embedlab.report import projections
from embedlab.report.colourings import Colouring, colourings_of
from embedlab.report.gallery import Gallery, shortened
from embedlab.report.page import Section
from embedlab.report.points import Points, adjacency_of
from embedlab.runs.run import Run

_DRAWN_NODES = 300
_NEIGHBOURS = 10


def map_section(run: Run, points: Points, gallery: Gallery, tsne_3d: bool) -> Section:
    neighbours, cosines = projections.nearest(
        points.vectors, min(_NEIGHBOURS, len(points.rows) - 1)
    )
    colourings = colourings_of(run, points, neighbours)
    projected = projections.project(points, run.folder, tsne_3d)
    views = [_view(name, projections.TITLES[name], places) for name, places in projected.items()]
    for name in ("tsne_2d", "pca_2d"):
        gallery.save(name, still_map(points, colourings[0], projected[name]))
    if run.record["kind"] == "graph" and len(run.names) <= _DRAWN_NODES:
        places, edges = _spring_layout(run, points)
        views.append(_view("graph", "The graph", places) | {"edges": edges.tolist()})
        gallery.save("graph", still_map(points, colourings[0], places, edges))
    content = {
        "names": [name[:200] for name in points.names],
        "sizes": points.sizes.round(4).tolist(),
        "highlighted": np.flatnonzero(points.highlighted).tolist(),
        "neighbours": neighbours.tolist(),
        "cosines": cosines.astype(float).round(2).tolist(),
        "colourings": list(map(_as_json, colourings)),
        "views": views,
    }
    note = points.rule
    if len(points.rows) < len(run.names):
        note += " Search and neighbours cover only those."
    return Section("Embeddings", [f"{note} Similar ones lie close together."], map=content)


def _view(name: str, title: str, places: np.ndarray) -> dict[str, Any]:
    """Within -1 and 1. In 3D all axes share a scale, so that turning keeps the shape."""
    centred = places - (places.min(0) + places.max(0)) / 2
    reach = (
        np.abs(centred).max(0) if places.shape[1] == 2 else np.linalg.norm(centred, axis=1).max()
    )
    axes = (centred / np.where(reach > 0, reach, 1)).round(4).T.tolist()
    return {"name": name, "title": title, "axes": axes}


def _as_json(colouring: Colouring) -> dict[str, Any]:
    return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(colouring).items()}


def _spring_layout(run: Run, points: Points) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' places, and the [edges, 2] ends of the edges."""
    import networkx

    network = networkx.from_scipy_sparse_array(adjacency_of(run)[points.rows][:, points.rows])
    layout = networkx.spring_layout(network, iterations=300, weight=None, seed=0)
    places = np.array([layout[node] for node in range(len(points.rows))])
    return places, np.array(network.edges, int).reshape(-1, 2)


def still_map(
    points: Points, colouring: Colouring, places: np.ndarray, edges: np.ndarray | None = None
) -> Figure:
    figure = Figure((10.8, 7) if len(places) > 100 else (8, 5.5))
    axes: Any = figure.subplots()
    axes.set_axis_off()
    if edges is not None:
        axes.add_collection(
            LineCollection(list(places[edges]), colors="#bbb", linewidths=0.5, zorder=0)
        )
    sizes = np.clip(3000 / len(places), 3, 40) + 130 * points.sizes
    colours = np.array(colouring.colours)[colouring.groups]
    style = {"alpha": 0.7, "linewidths": 0, "rasterized": len(places) > 2000}
    axes.scatter(*places[::-1].T, sizes[::-1], colours[::-1], **style)
    axes.scatter(*places[points.highlighted].T, s=180, facecolors="none", edgecolors="crimson")
    axes.margins(0.08)
    marks = [Line2D([], [], color=c, marker="o", linestyle="") for c in colouring.colours]
    names = [f" {shortened(name, 28)}" for name in colouring.legend]
    figure.legend(marks, names, title=colouring.title, loc="outside right upper")
    _label(figure, axes, points, places)
    return figure


def _label(figure: Figure, axes: Any, points: Points, places: np.ndarray) -> None:
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine("none")  # the axes must not move beneath the labels
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    chosen = sorted(np.flatnonzero(points.chosen), key=lambda point: not points.highlighted[point])
    x, y = places[chosen].T
    textalloc.allocate(
        axes,
        x,
        y,
        [shortened(points.names[point]) for point in chosen],
        x_scatter=x,
        y_scatter=y,
        textsize=8,
        margin=0.004,
        max_distance=0.4,
        nbr_candidates=600,
        linecolor="#444",
        linewidth=0.5,
        plot_kwargs={"zorder": 3},
        bbox={"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.8, "linewidth": 0},
        zorder=4,
    )
