"""A table's YAML file, and the cells that a command asks of it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from embedlab.config.build import checked
from embedlab.config.files import choices
from embedlab.config.overrides import split_override, take
from embedlab.contracts.values import Count, NonNegative
from embedlab.errors import UserError

STATISTICS = ("nodes", "edges", "classes", "features", "label_rate")
_ABOUT_THE_DATA = "dataset", "task", "runs", "seed"


class Line(Struct, forbid_unknown_fields=True):
    """A row or a column. A cell has the table's overrides, then its column's and its row's."""

    overrides: list[str] = []
    metric: str | None = None
    latex: str | None = None  # its label in table.tex, which is written as it is


class Row(Line):
    published: list[float | None] = []  # by column
    cells: dict[str, list[str]] = {}  # further overrides, by column
    without: list[str] = []  # columns that do not apply
    quoted: bool = False  # other work, which we do not run
    cause: str | None = None  # why it misses
    search: str | None = None  # tune each cell over this space; auto: the model's own
    each_split: bool = False  # search, or race model=auto, inside each split on its own
    data_only: bool = False  # of the table's and the columns' overrides, take the data and repeats


class TableFile(Struct, forbid_unknown_fields=True):
    title: str
    columns: dict[str, Line]
    rows: dict[str, Row]
    overrides: list[str] = []
    metric: str = "accuracy"
    tolerance: NonNegative = 0.01
    trials: Count = 20  # of each search
    mean_rank: bool = False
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
    bold: bool = False
    rank: float | None = None
    winners: list[list[str]] = field(default_factory=list)  # the overrides that each search chose

    def spell(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return ""
        if self.metric in STATISTICS:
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


def rows_beside(given: dict[str, str], folders: Sequence[Path]) -> dict[str, Row]:
    """`beside=A,B` names models or networks' classes, and `beside.KEY=VALUE` is for their rows."""
    keys = {k.replace("beside.", "", 1): value for k, value in given.items() if k != "beside"}
    if keys and "beside" not in given:
        raise UserError(f"beside.{min(keys)} needs beside=MODEL, or beside=my_file.Net.")
    search, rows = keys.pop("search", None), {}
    for name in given["beside"].split(",") if given else ():
        is_class = name not in choices("model", folders) and ("." in name or name[:1].isupper())
        model = ["model=pyg", f"model.class_name={name}"] if is_class else [f"model={name}"]
        overrides = [*model, *map("=".join, keys.items())]
        rows[name] = Row(overrides, search=search, data_only=True)
    return rows


def quoting(table: TableFile) -> TableFile:
    """With each row that has published figures shown by those, and not run."""
    rows = {
        name: structs.replace(row, quoted=row.quoted or any(row.published))
        for name, row in table.rows.items()
    }
    return structs.replace(table, rows=rows)


def picked(names: Collection[str], key: str, given: dict[str, str]) -> list[str]:
    """By `rows=` or `columns=`, which list how the names start."""
    starts = tuple(given.get(key, "").split(","))
    if found := [name for name in names if name.startswith(starts)]:
        return found
    raise UserError(f"No {key[:-1]} starts with {key}={given[key]}. There are: {'; '.join(names)}.")


def cells_of(table: TableFile, overrides: list[str]) -> Iterator[Cell]:
    for name, row in table.rows.items():
        for place, (heading, column) in enumerate(table.columns.items()):
            shared = [*table.overrides, *column.overrides]
            if row.data_only:
                shared = [o for o in shared if o.lstrip("+~").startswith(_ABOUT_THE_DATA)]
            own = [*shared, *row.overrides, *row.cells.get(heading, [])]
            yield Cell(
                name,
                heading,
                row.metric or column.metric or table.metric,
                row.published[place] if row.published else None,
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
