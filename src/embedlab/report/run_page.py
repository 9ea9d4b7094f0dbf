"""The sections of a run's page."""

from collections.abc import Iterator, Sequence

import numpy as np

from embedlab.contracts.values import leaves
from embedlab.report import figures, projections
from embedlab.report.figures import Gallery
from embedlab.report.page import Section
from embedlab.report.points import Points, adjacency_of, choose_points
from embedlab.runs.ratings_run import HAS_EVERY_ITEM, RatingsRun
from embedlab.runs.results import spelled
from embedlab.runs.run import Run
from embedlab.studies.render import race_table

_DRAWN_NODES = 300


def title_of(run: Run) -> str:
    nodes = run.config["model"], run.config["dataset"]
    model, dataset = (str(n["_target_"] or n["class_name"]).rpartition(".")[2] for n in nodes)
    source = run.config["dataset"]
    named = source.get("name") or str(source.get("path") or "").replace("\\", "/").split("/")[-1]
    return f"{model} on {named or dataset}"


def run_sections(
    run: Run, gallery: Gallery, highlight: Sequence[str], tsne_3d: bool
) -> Iterator[Section]:
    points = choose_points(run, highlight)  # first, since it checks the names
    yield metrics_section(run)
    if run.race:
        note = "Each was trained once, most for fewer epochs than the winner then got."
        yield Section("What model=auto tried", [note], tables=[race_table(run.race["rows"])])
    if points is not None:
        yield _map(run, points, gallery, tsne_3d)
        if run.record["kind"] == "graph" and len(run.names) <= _DRAWN_NODES:
            yield _drawing(run, points, gallery)
    if isinstance(run, RatingsRun):
        yield _recommendations(run)
    if telling := run.details.get("ngrams"):
        columns = [["\n".join(ngram for ngram, weight in found if weight > 0) for found in telling]]
        note = "Those that add most to each class's score, over a sample of the training texts."
        yield Section(
            "The most telling n-grams", [note], tables=[[run.classes[: len(telling)], *columns]]
        )
    if run.details.get("confusion"):
        yield from _mistakes(run, gallery)
    curves = figures.learning_curves([seed["history"] for seed in run.history])
    yield Section("Learning curves", images=[gallery.embed("learning_curves", curves)])
    yield _data(run)
    yield _settings(run)


def metrics_section(run: Run, title: str = "Metrics") -> Section:
    columns = {"validation": run.metrics["val"], "test": run.metrics["test"]}
    if baseline := run.metrics["baseline"]:
        columns[f"test baseline: {baseline['name']}"] = baseline["test"]
    test = run.metrics["test"]
    rows = [["metric", *columns]] + [
        [metric, *(spelled(c[metric]) if metric in c else "" for c in columns.values())]
        for metric in test | run.metrics["val"]
    ]
    notes = [f"Trained in {run.metrics['seconds']['fit']:.2f} s. {run.summary[0]}"]
    if len(run.history) > 1:
        seed = run.metrics["best"]["seed"]
        notes = [
            f"{notes[0]} Scores are means over the runs.",
            f"Seed {seed} is kept, as the best on validation.",
        ]
    if not test:
        notes.append("Nothing was held out for testing, so there is no test score.")
    notes += run.metrics["warnings"]
    return Section(title, notes, tables=[rows] if rows[1:] else [])


def _map(run: Run, points: Points, gallery: Gallery, tsne_3d: bool) -> Section:
    views = projections.project(points, run.folder, tsne_3d)
    for view in ("tsne_2d", "pca_2d"):
        gallery.save(view, figures.scatter(points, views[view]))

    def fitted(places: np.ndarray) -> list[list[float]]:
        """Within -1 and 1. In 3D all axes share a scale, so that turning keeps the shape."""
        centred = places - (places.min(0) + places.max(0)) / 2
        reach = np.abs(centred).max(0 if places.shape[1] == 2 else None)
        return (centred / np.where(reach > 0, reach, 1)).round(4).T.tolist()

    neighbours, cosines = projections.nearest(points.vectors, min(10, len(points.names) - 1))
    marked = np.flatnonzero(points.highlighted).tolist()
    content = {
        "names": [name[:200] for name in points.names],
        "sizes": points.sizes.round(4).tolist(),
        "groups": points.groups.tolist(),
        "legend": points.legend,
        "colours": figures.COLOURS,
        "highlighted": marked,
        "chosen": marked + np.flatnonzero(points.chosen & ~points.highlighted).tolist(),
        "neighbours": neighbours.tolist(),
        "cosines": cosines.astype(float).round(2).tolist(),
        "views": [{"title": projections.TITLES[v], "axes": fitted(p)} for v, p in views.items()],
    }
    note = (
        f"{points.rule} Neighbours are by cosine, among those shown. Drag to move; scroll to zoom."
    )
    return Section("Embeddings", [note], map=content)


def _drawing(run: Run, points: Points, gallery: Gallery) -> Section:
    import networkx

    adjacency = adjacency_of(run)[points.rows][:, points.rows]
    network = networkx.from_scipy_sparse_array(adjacency)
    layout = networkx.spring_layout(network, iterations=300, weight=None, seed=0)
    places = np.array([layout[node] for node in range(len(points.rows))])
    figure = figures.scatter(points, places, np.stack(adjacency.tocoo().coords))
    return Section("The graph", images=[gallery.embed("graph", figure)])


def _recommendations(run: RatingsRun) -> Section:
    notes, heading = ["For users with short and long histories."], "history"
    if (least := run.details.get("min_rating")) is not None:
        heading = "likes"
        notes.append(f"Ratings below {least:g} are dislikes. Those items are not recommended.")
    is_rated = np.ptp(run.data["weights"]) > 0
    rows = [["user", f"{heading}, highest rated first" if is_rated else heading, "recommended"]]
    by_activity = np.argsort(np.diff(run.data["offsets"]), kind="stable")
    for row in np.unique(by_activity[(np.linspace(0.1, 0.9, 4) * len(by_activity)).astype(int)]):
        user = run.users[row]
        likes, rated = run.likes_of(user), len(run.history_of(user))
        history = [run.names[item] for item in likes[:6]]
        if len(likes) > len(history):
            history.append(f"and {len(likes) - len(history):,} more")
        if rated > len(likes):
            history.append(f"({rated - len(likes):,} disliked)")
        offered = [answer["name"] for answer in run.predict(user, 7)] or [f"({HAS_EVERY_ITEM})"]
        rows.append([user, "\n".join(history), "\n".join(offered)])
    return Section("Recommendations", notes, tables=[rows])


def _mistakes(run: Run, gallery: Gallery) -> Iterator[Section]:
    figure = figures.confusion(run.details["confusion"], run.classes)
    yield Section("Confusion on the test part", images=[gallery.embed("confusion", figure)])
    rows = [
        [name, run.classes[truth], run.classes[guess], f"{probability:.3f}"]
        for name, truth, guess, probability in run.details["mistakes"][:12]
    ]
    if rows:
        yield Section(
            "The surest mistakes", tables=[[["input", "true", "predicted", "probability"], *rows]]
        )


def _data(run: Run) -> Section:
    notes, tables = [run.record["data"] + "."], []
    if "offsets" in run.data:
        sizes = np.diff(run.data["offsets"])
        what = "Edges a node" if run.record["kind"] == "graph" else "Items a user"
        notes.append(
            f"{what}: least {sizes.min():,}, median {np.median(sizes):,.0f}, most {sizes.max():,}."
        )
    if (labels := run.data.get("labels")) is not None and run.output("values") is None:
        counts = labels.sum(0) if labels.ndim == 2 else np.bincount(labels[labels >= 0])
        common = np.argsort(-counts, kind="stable")[:12]
        tables.append([["class", *(run.classes[c] for c in common)], ["count", *counts[common]]])
    return Section("Data", notes, tables=tables)


def _settings(run: Run) -> Section:
    """Paths are cut to their last part, since the page may be passed on."""
    groups: dict[str, list[list[object]]] = {}
    for key, value in leaves(run.config):
        group, _, name = (
            key.partition(".") if key.startswith(("model.", "trainer.")) else ("other", "", key)
        )
        if value not in (None, {}) and key != "output_dir":
            shown = str(value).replace("\\", "/").split("/")[-1]
            name, shown = (
                (name[:-8] + "class", shown.split(".")[-1])
                if name.endswith("_target_")
                else (name, shown)
            )
            groups.setdefault(group, [[group, ""]]).append([name, shown])
    versions = ", ".join(f"{name} {version}" for name, version in run.record["versions"].items())
    return Section("Settings", [versions], tables=list(groups.values()))
