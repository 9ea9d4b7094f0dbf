"""A run's page."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from embedlab.contracts.values import leaves
from embedlab.report import figures, naming
from embedlab.report.curves import curves_section
from embedlab.report.gallery import Gallery
from embedlab.report.map_section import map_section
from embedlab.report.page import Bold, LongText, Page, Section, Table
from embedlab.report.points import choose_points
from embedlab.runs import files
from embedlab.runs.ratings_run import HAS_EVERY_ITEM, RatingsRun
from embedlab.runs.results import spelled
from embedlab.runs.run import Run
from embedlab.runs.summary import metric_title
from embedlab.studies.render import race_table

_MOST_CLASSES = 12
_ABOUT_A_FILE = re.compile(r"[^:]+\.[\w]+: ")
_LINE_BREAKS = re.compile(r"(\s*<br\s*/?>\s*)+", re.IGNORECASE)


def run_page(run: Run, gallery: Gallery, highlight: Sequence[str], tsne_3d: bool) -> Page:
    points = choose_points(run, highlight)  # first, since it checks the names
    sections = [
        scores_section(run),
        *_race(run),
        *([map_section(run, points, gallery, tsne_3d)] if points else []),
        *curves_section(run, gallery),
        *([_recommendations(run)] if isinstance(run, RatingsRun) else []),
        *_ngrams(run),
        *_test_answers(run, gallery),
        *_mistakes(run),
        _data(run),
        _settings(run),
    ]
    experiment = run.record.get("choices", {}).get("experiment")
    title = naming.title_of([run]) + f" ({experiment})" * bool(experiment)
    return Page(title, f"task={run.config['task']['name']}. {run.record['data']}.", sections)


def scores_section(run: Run, title: str = "Scores") -> Section:
    columns = {"validation": run.metrics["val"], "test": run.metrics["test"]}
    if baseline := run.metrics["baseline"]:
        columns[f"baseline on test:\n{baseline['name']}"] = baseline["test"]
    columns = {heading: scores for heading, scores in columns.items() if scores}
    rows = [["metric", *columns]] + [
        [metric_title(m), *(unbroken(c[m]) if m in c else "" for c in columns.values())]
        for m in run.metrics["test"] | run.metrics["val"]
    ]
    notes = [f"{run.summary[0]} Training took {run.metrics['seconds']['fit']:.2f} s."]
    if len(run.history) > 1:
        notes.append(
            f"Scores are the mean ± the standard deviation over {len(run.history):,} runs. "
            f"Seed {run.metrics['best']['seed']} was best on validation, and its model is kept."
        )
    if tuned := run.details.get("tuned"):
        chosen = (f"{key}={naming.shown(value)}" for key, value in leaves(tuned))
        notes.append(f"The model chose these settings on validation: {', '.join(chosen)}.")
    if not run.metrics["test"]:
        notes.append("Nothing was held out for testing, so there is no test score.")
    notes += [text for text in _warnings(run) if not _ABOUT_A_FILE.match(text)]
    return Section(title, notes, [Table(rows)] if rows[1:] else [])


def _warnings(run: Run) -> list[str]:
    return list(map(naming.without_folders, run.metrics["warnings"]))


def unbroken(summary: dict[str, object]) -> str:
    """A line may break before the spread, but not inside it."""
    return spelled(summary).replace("± ", "±\N{NO-BREAK SPACE}")


def _race(run: Run) -> Iterator[Section]:
    if run.race:
        header, winner, *others = race_table(run.race["rows"])
        note = (
            f"Each candidate was trained once, in {run.race['seconds']:.0f} s for all, and scored "
            f"on validation. Then the best, {winner[0]}, was trained in full and tested."
        )
        failed = [f"{r['name']} failed: {r['error']}" for r in run.race["rows"] if "error" in r]
        table = Table([header, list(map(Bold, winner)), *others], stacks=True)
        yield Section("What model=auto tried", [note, *failed], [table])


def _recommendations(run: RatingsRun) -> Section:
    notes = ["What the model offers to a few users, whose histories range from short to long."]
    heading = "history"
    if (least := run.details.get("min_rating")) is not None:
        heading = "likes"
        notes.append(f"Ratings below {least:g} are dislikes. Those items are not recommended.")
    is_rated = np.ptp(run.data["weights"]) > 0
    rows = [["user", f"{heading}, highest rated first" if is_rated else heading, "recommended"]]
    by_activity = np.argsort(np.diff(run.data["offsets"]), kind="stable")
    for row in by_activity[np.unique((np.linspace(0.1, 0.9, 4) * len(by_activity)).astype(int))]:
        user = run.users[row]
        likes, rated = run.likes_of(user), len(run.history_of(user))
        history = [run.names[item] for item in likes[:6]]
        if len(likes) > len(history):
            history.append(f"and {len(likes) - len(history):,} more")
        if rated > len(likes):
            history.append(f"({rated - len(likes):,} disliked)")
        offered = [answer["name"] for answer in run.predict(user, 7)] or [f"({HAS_EVERY_ITEM})"]
        rows.append([user, "\n".join(history), "\n".join(offered)])
    return Section("Recommendations", notes, [Table(rows, stacks=True)])


def _ngrams(run: Run) -> Iterator[Section]:
    telling = run.details.get("ngrams") or []
    told = [c for c in _by_frequency(run)[0] if c < len(telling) and telling[c]] if telling else []
    tables = []
    for label in sorted(told[:_MOST_CLASSES]):
        rows = [[ngram, f"{weight:+.3f}"] for ngram, weight in telling[label] if weight > 0]
        tables.append(Table([[run.classes[label], "weight"], *rows[: 20 if len(told) < 5 else 8]]))
    if tables:
        note = "The words and phrases that raise each class's score most. Rare ones are left out."
        if len(tables) < len(run.classes):
            note += f" These are {len(tables)} of the {len(run.classes):,} classes."
        yield Section("The most telling n-grams", [note], tables)


def _by_frequency(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """The classes, commonest first, and how many examples each class has."""
    labels, size = run.data["labels"], len(run.classes)
    counts = labels.sum(0) if labels.ndim == 2 else np.bincount(labels[labels >= 0], minlength=size)
    return np.argsort(-counts.astype(np.int64), kind="stable"), counts


def _test_answers(run: Run, gallery: Gallery) -> Iterator[Section]:
    if cells := run.details.get("confusion"):
        note = "How often each true class got each prediction, on the test set."
        if run.stored_names["multilabel"]:
            note += (
                " Only the likeliest label is judged. If it is wrong, the first true one counts."
            )
        image = gallery.embed("confusion", figures.confusion(cells, run.classes))
        yield Section("Confusion matrix", [note], images=[image])
    if curves := run.details.get("roc"):
        if run.config["task"]["name"] == "link":
            names = ["edges against non-edges"]
        elif run.stored_names["multilabel"]:
            names = [run.classes[curve["target"]] for curve in curves]
        else:
            names = [f"{run.classes[1]} against {run.classes[0]}"]
        note = (
            "On the test set. The auc is the area under a curve: 1 is perfect, and 0.5 is chance."
        )
        image = gallery.embed("roc", figures.roc_curves(curves, names))
        yield Section("ROC curve" + "s" * (len(curves) > 1), [note], images=[image])
    if samples := run.details.get("predicted_values"):
        images, notes = [], ["On the test set. A perfect prediction lies on the dashed line."]
        for sample in samples:
            target = sample["target"]
            figure = figures.predicted_against_true(sample, "".join(run.targets[target:][:1]))
            images.append(gallery.embed("predicted" + f"_{target}" * (len(samples) > 1), figure))
        if cut := [len(s["true"]) for s in samples if len(s["true"]) < s["size"]]:
            notes.append(f"A chart shows at most {cut[0]:,} predictions, drawn at random.")
        yield Section("Predicted against true values", notes, images=images)


def _mistakes(run: Run) -> Iterator[Section]:
    is_text = run.record["kind"] == "texts"
    rows = [
        [
            LongText(_LINE_BREAKS.sub("\n", name)) if is_text else name,
            run.classes[truth],
            run.classes[guess],
            f"{probability:.3f}",
        ]
        for name, truth, guess, probability in run.details.get("mistakes", ())[:12]
    ]
    if rows:
        header = ["text" if is_text else "name", "true", "predicted", "probability"]
        note = "The wrong predictions on the test set that the model was surest of."
        yield Section("The worst mistakes", [note], [Table([header, *rows], stacks=is_text)])


def _data(run: Run) -> Section:
    notes, tables = [run.record["data"] + "."], []
    if "offsets" in run.data:
        sizes = np.diff(run.data["offsets"])
        what = "Node degree" if run.record["kind"] == "graph" else "Items per user"
        notes.append(
            f"{what}: minimum {sizes.min():,}, median {np.median(sizes):,.0f}, "
            f"maximum {sizes.max():,}."
        )
    if "labels" in run.data and run.output("values") is None:
        order, counts = _by_frequency(run)
        heading = "class" if len(order) <= _MOST_CLASSES else "commonest classes"
        rows = [[run.classes[c], f"{int(counts[c]):,}"] for c in order[:_MOST_CLASSES]]
        tables += [Table([[heading, "examples"], *rows])] if rows else []
    return Section("Data", [*notes, *filter(_ABOUT_A_FILE.match, _warnings(run))], tables)


def _settings(run: Run) -> Section:
    groups: dict[str, list[list[str]]] = {}
    for key, value in naming.settings_of(run).items():
        group, _, name = key.partition(".")
        if group not in ("model", "trainer", "task", "dataset"):
            group, name = "other", key
        groups.setdefault(group, [[group, ""]]).append([name, naming.shown(value)])
    versions = ", ".join(f"{name} {version}" for name, version in run.record["versions"].items())
    order = sorted(groups, key=lambda group: (group != "model", group == "other"))
    said = run.folder / files.SUMMARY  # release 0.1.0 wrote none
    lines = said.read_text("utf-8").splitlines() if said.is_file() else []
    chosen = [f"{line}." for line in lines if re.search(r"\w\.\w+=auto\b", line)]
    return Section(
        "Settings",
        [*map(naming.without_folders, chosen), versions],
        [Table(groups[group]) for group in order],
    )
