"""`reproduce`: a paper's table, with our figure beside each published one."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from embedlab import atomic, pipeline
from embedlab.config.build import checked
from embedlab.config.files import choices, own_folders, read_named
from embedlab.config.overrides import split_override, take
from embedlab.console import log, silenced
from embedlab.contracts.metric import ERROR
from embedlab.contracts.values import Count, NonNegative
from embedlab.errors import UserError
from embedlab.runs import files
from embedlab.runs.results import style_of, summarize
from embedlab.studies import render
from embedlab.studies.study import LOADED, Study, job_overrides, sweeper_params

_STATISTICS = ("nodes", "edges", "classes", "features", "label_rate")


class Line(Struct, forbid_unknown_fields=True):
    """A row or a column. A cell has the table's overrides, then its column's and its row's."""

    overrides: list[str] = []
    metric: str | None = None


class Row(Line):
    published: list[float | None] = []  # by column
    cells: dict[str, list[str]] = {}  # further overrides, by column
    without: list[str] = []  # columns that do not apply
    quoted: bool = False  # other work, which we do not run
    cause: str | None = None  # why it misses


class TableFile(Struct, forbid_unknown_fields=True):
    title: str
    columns: dict[str, Line]
    rows: dict[str, Row]
    overrides: list[str] = []
    metric: str = "accuracy"
    tolerance: NonNegative = 0.01
    notes: list[str] = []
    figure: Literal["linear", "log"] | None = None  # draw a line a row, over numeric columns
    x_label: str = ""

    def __post_init__(self) -> None:
        for name, row in self.rows.items():
            if len(row.published) not in (0, len(self.columns)):
                raise ValueError(f"'{name}' needs one published figure, or null, for each column")
            if unknown := {*row.cells, *row.without} - self.columns.keys():
                raise ValueError(f"'{name}' names a column '{min(unknown)}' that is not there")


@dataclass
class Cell:
    row: str
    column: str
    metric: str
    published: float | None
    overrides: list[str] | None  # None if it is not run
    ours: float | None = None
    std: float | None = None
    runs: int | None = None
    miss: bool = False
    error: str | None = None
    percent: bool = True

    def spell(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return ""
        if self.metric in _STATISTICS:
            return f"{value:{sign},.{3 if self.metric == 'label_rate' else 0}f}"
        if self.metric == "seconds_per_epoch":
            return f"{value:{sign}.3g}"
        return f"{100 * value:{sign}.1f}" if self.percent else f"{value:{sign}.3f}"

    def result(self) -> str:
        spread = f" ± {self.spell(self.std)}" if self.runs and self.runs > 1 else ""
        return "failed" if self.error else self.spell(self.ours) + spread

    def difference(self) -> str:
        if self.ours is None or self.published is None:
            return "quoted" if self.overrides is None and self.published is not None else ""
        return self.spell(self.ours - self.published, "+") + " MISS" * self.miss


@dataclass(frozen=True)
class Reproduction:
    folder: Path
    table: TableFile
    cells: list[Cell]
    seconds: float

    def lines(self) -> list[list[str]]:
        """A line a cell."""
        return [["row", "column", "published", "ours", "runs", "difference"]] + [
            [c.row, c.column, c.spell(c.published), c.result(), str(c.runs or ""), c.difference()]
            for c in self.cells
            if c.overrides is not None or c.published is not None
        ]

    def grid(self) -> list[list[str]]:
        """The paper's own layout."""
        rows: dict[str, list[Cell]] = {}
        for cell in self.cells:
            rows.setdefault(cell.row, []).append(cell)
        lines = [["", *dict.fromkeys(cell.column for cell in self.cells), "runs"]]
        for name, cells in rows.items():
            texts = []
            for cell in cells:
                published = cell.spell(cell.published)
                beside = f" ({published}, {cell.difference()})" if published else ""
                texts.append(published if cell.overrides is None else cell.result() + beside)
            counts = dict.fromkeys(str(cell.runs) for cell in cells if cell.runs)
            lines.append(
                [name, *texts, "quoted" if self.table.rows[name].quoted else "/".join(counts)]
            )
        return lines

    def notes(self) -> list[str]:
        missed = dict.fromkeys(cell.row for cell in self.cells if cell.miss)
        causes = [
            f"{row}: {self.table.rows[row].cause}" for row in missed if self.table.rows[row].cause
        ]
        failed = [f"Failed: {c.row}, {c.column}: {c.error}" for c in self.cells if c.error]
        return [*self.table.notes, *causes, *failed]

    def to_frame(self) -> Any:
        """The rows of table.csv, as a pandas DataFrame."""
        return render.frame(self._values())

    def _values(self) -> list[Sequence[object]]:
        columns = "row", "column", "published", "ours", "std", "runs"
        return [columns, *([getattr(cell, name) for name in columns] for cell in self.cells)]

    def write(self) -> None:
        files.write_csv(self.folder / "table.csv", self._values())
        title = render.markdown_text(self.table.title)
        notes = "".join(f"\n- {render.markdown_text(note)}" for note in self.notes())
        key = "In brackets: the published figure, and the difference.\n\n"
        text = f"## {title}\n\n{key}{render.markdown(self.grid())}{notes}\n"
        atomic.write(self.folder / "table.md", text.encode())
        atomic.write(self.folder / "table.tex", render.latex(self.grid()).encode())


def reproduce(overrides: Sequence[str]) -> Reproduction:
    started = time.perf_counter()
    own, given = take(overrides, "table", "rows", "columns")
    overrides, folders = job_overrides(given), own_folders(given)
    if "table" not in own:
        there = ", ".join(choices("table", folders))
        raise UserError(f"Give table=NAME, or a file. There are: {there}.")
    table = checked(read_named("table", own["table"], folders), TableFile, f"table={own['table']}")
    about_files = [o for o in overrides if o.startswith(("hydra", "config_name="))]
    if sweeper_params(given, []):
        raise UserError("hydra.sweeper.params applies to train -m and tune.")
    study = Study.from_overrides("table", given, about_files)
    rows, columns = _picked(table.rows, "rows", own), _picked(table.columns, "columns", own)
    cells = [c for c in _cells(table, overrides) if c.row in rows and c.column in columns]

    trained = [c for c in cells if c.overrides is not None and c.metric not in _STATISTICS]
    is_timed = any(cell.metric == "seconds_per_epoch" for cell in trained)
    errors = study.run([cell.overrides or [] for cell in trained], one_by_one=is_timed)
    for cell, error in zip(trained, errors, strict=True):
        cell.error = error
    for cell in cells:
        if cell.overrides is not None and not cell.error:
            try:
                _measure(cell, cell.overrides, study, table.tolerance)
            except UserError as error:
                cell.error = str(error)
    _print_alike(cells)

    result = Reproduction(study.folder, table, cells, time.perf_counter() - started)
    if errors and all(errors) and (study.folder / "table.csv").exists():
        log.warning("Every job failed, so the earlier table.csv is left as it was")
        return result
    about = {"title": table.title, "figure": table.figure, "x_label": table.x_label}
    study.save(**about, cells=list(map(asdict, cells)), grid=result.grid(), notes=result.notes())
    result.write()
    return result


def _picked(names: Collection[str], key: str, given: dict[str, str]) -> list[str]:
    starts = tuple(given.get(key, "").split(","))
    if picked := [name for name in names if name.startswith(starts)]:
        return picked
    raise UserError(f"No {key[:-1]} starts with {key}={given[key]}. There are: {'; '.join(names)}.")


def _print_alike(cells: list[Cell]) -> None:
    """A cell that was not run is printed as the measured ones of its metric are."""
    measured = {cell.metric.rpartition(".")[2]: cell.percent for cell in cells if cell.runs}
    for cell in cells:
        metric = cell.metric.rpartition(".")[2]
        cell.percent = measured.get(metric, style_of(metric, {}).percent)


def _cells(table: TableFile, overrides: list[str]) -> Iterator[Cell]:
    for name, row in table.rows.items():
        for place, (heading, column) in enumerate(table.columns.items()):
            own = [*table.overrides, *column.overrides, *row.overrides, *row.cells.get(heading, [])]
            metric = row.metric or column.metric or table.metric
            published = row.published[place] if row.published else None
            yield Cell(
                name,
                heading,
                metric,
                published,
                None if row.quoted or heading in row.without else _shortened(own, overrides),
            )


def _shortened(own: list[str], given: list[str]) -> list[str]:
    """The user's `runs=N` caps a cell's repeats, whether those are seeds or random splits."""
    limit, given = take(given, "runs")
    settings = dict(map(split_override, own))
    capped = []
    if limit:
        most = checked(
            int(limit["runs"]) if limit["runs"].isdecimal() else limit["runs"], Count, "runs"
        )
        repeats = ["runs"] + ["task.splits"] * (settings.get("task.split") != "folds")
        capped = [f"{key}={most}" for key in repeats if int(settings.get(key, 1)) > most]
    return [*own, *capped, *given]


def _measure(cell: Cell, overrides: list[str], study: Study, tolerance: float) -> None:
    if cell.metric in _STATISTICS:
        with silenced():
            cell.ours = _statistic(pipeline.load_data(overrides, LOADED).data, cell.metric)
        cell.miss = cell.published is not None and cell.spell(cell.ours) != cell.spell(
            cell.published
        )
        return
    folder = study.folder_of(overrides)
    if cell.metric == "seconds_per_epoch":
        seeds = files.read_json(folder / files.HISTORY, list)
        times = [seed["seconds"]["fit"] / len(seed["history"]["loss"]) for seed in seeds]
        summary = summarize([{"time": times}])["time"]
        style = ERROR
    else:
        part, _, metric = cell.metric.rpartition(".")
        metrics = files.read_metrics(folder)
        scores, style = metrics.get(part or "test", {}), style_of(metric, metrics["styles"])
        if (summary := scores.get(metric)) is None:
            raise UserError(f"its run has no {cell.metric}, only: {', '.join(scores) or 'nothing'}")
    cell.ours, cell.std, cell.runs = summary["mean"], summary["std"], len(summary["values"])
    cell.percent = style.percent
    if cell.published is not None:
        cell.miss = style.as_loss(summary["mean"] - cell.published) > tolerance + 1e-9


def _statistic(graph: Any, name: str) -> float:
    if graph.kind != "graph":
        raise UserError(f"only graphs have the statistic {name}")
    return {
        "nodes": len(graph.names),
        "edges": graph.edges,
        "classes": len(graph.classes),
        "features": 0 if graph.features is None else graph.features.shape[1],
        "label_rate": len(graph.partition.train if graph.partition else ()) / len(graph.names),
    }[name]
