"""`reproduce`: a paper's table, with our figure beside each published one."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from msgspec import structs

from embedlab import pipeline
from embedlab.config.build import checked
from embedlab.config.files import choices, own_folders, read_named
from embedlab.config.overrides import split_override, take
from embedlab.console import log, silenced
from embedlab.contracts.metric import ERROR
from embedlab.contracts.values import Count
from embedlab.errors import UserError
from embedlab.runs import files
from embedlab.runs.results import SeedResult, style_of, summarize
from embedlab.studies import table_file
from embedlab.studies.reproduction import Reproduction
from embedlab.studies.significance import Scores, tied_with_best
from embedlab.studies.study import LOADED, Study, job_overrides, sweeper_params
from embedlab.studies.table_file import STATISTICS, Cell, TableFile

if TYPE_CHECKING:
    from embedlab.studies.search import Search

Folders = dict[tuple[str, str], list[Path]]  # of each cell's runs, by its row and column
_OF_THE_SPLIT = "split", "split_seed", "train", "val", "keep_connected", "min_rating"


def reproduce(overrides: Sequence[str]) -> Reproduction:
    started = time.perf_counter()
    table, rows, columns, given = _asked_for(overrides)
    if sweeper_params(given, []):
        raise UserError("hydra.sweeper.params applies to train -m and tune.")
    about_files = [o for o in job_overrides(given) if o.startswith(("hydra", "config_name="))]
    study = Study.from_overrides("table", given, about_files)
    every_cell = table_file.cells_of(table, job_overrides(given))
    cells = [cell for cell in every_cell if cell.row in rows and cell.column in columns]

    trained = [c for c in cells if c.overrides is not None and c.metric not in STATISTICS]
    folders = _train(trained, table, study)
    for cell in cells:
        try:
            if cell.overrides is not None and cell.metric in STATISTICS:
                _count(cell, cell.overrides)
            elif cell.overrides is not None and not cell.error:
                _measure(cell, folders[cell.row, cell.column], table.tolerance)
        except UserError as error:
            cell.error = str(error)
    _print_alike(cells)
    untested = _compare([c for c in cells if c.runs and c.metric != "seconds_per_epoch"], folders)

    result = Reproduction(study.folder, table, cells, time.perf_counter() - started, untested)
    if trained and all(cell.error for cell in trained) and (study.folder / "table.csv").exists():
        log.warning("Every job failed, so the earlier table.csv is left as it was")
        return result
    about = {"title": table.title, "figure": table.figure, "x_label": table.x_label}
    shown = {"grid": result.grid(), "bold": result.bold(), "notes": result.notes()}
    study.save(**about, cells=list(map(asdict, cells)), **shown)
    result.write()
    return result


def _asked_for(overrides: Sequence[str]) -> tuple[TableFile, list[str], list[str], list[str]]:
    """The table as the command changes it, the rows and columns to show, and what is left."""
    keys = [key for key, _ in map(split_override, overrides)]
    beside, rest = take(overrides, *(k for k in keys if k.lstrip("+").split(".")[0] == "beside"))
    own, rest = take(rest, "table", "rows", "columns", "trials", "quote")
    folders = own_folders(rest)
    if "table" not in own:
        there = ", ".join(choices("table", folders))
        raise UserError(f"Give table=NAME, or a file. There are: {there}.")
    table = checked(read_named("table", own["table"], folders), TableFile, f"table={own['table']}")
    if checked(yaml.safe_load(own.get("quote", "false")), bool, "quote"):
        table = table_file.quoting(table)
    trials = checked(yaml.safe_load(own.get("trials", str(table.trials))), Count, "trials")
    added = table_file.rows_beside(beside, folders)
    added = {f"{name} (yours)" if name in table.rows else name: row for name, row in added.items()}
    rows = [*table_file.picked(table.rows, "rows", own), *added]
    table = structs.replace(table, rows=table.rows | added, trials=trials)
    return table, rows, table_file.picked(table.columns, "columns", own), rest


def _train(cells: list[Cell], table: TableFile, study: Study) -> Folders:
    """Sets each cell's error, if it has one."""
    jobs = [(cell, job) for cell in cells for job in _jobs_of(cell, table)]
    plain = [(cell, job) for cell, job in jobs if not table.rows[cell.row].search]
    is_timed = any(cell.metric == "seconds_per_epoch" for cell in cells)
    errors = study.run([job for _, job in plain], one_by_one=is_timed)
    folders: Folders = {(cell.row, cell.column): [] for cell in cells}
    for (cell, job), error in zip(plain, errors, strict=True):
        cell.error = cell.error or error
        folders[cell.row, cell.column].append(study.folder_of(job))
    for cell, job in jobs:
        if space := table.rows[cell.row].search:
            try:
                log.info(f"Tuning {cell.row} on {cell.column}")
                search = _tune(job, space, table.trials, study)
                folders[cell.row, cell.column].append(search.winner.folder)
                cell.winners.append(search.winning_overrides)
            except UserError as error:
                cell.error = str(error)
    return folders


def _jobs_of(cell: Cell, table: TableFile) -> list[list[str]]:
    overrides = cell.overrides or []
    splits = take(overrides, "task.splits")[0].get("task.splits", "")
    if not table.rows[cell.row].each_split or not splits.isdecimal():
        return [overrides]
    return [[*overrides, f"task.only_split={number}"] for number in range(int(splits))]


def _tune(job: list[str], space: str, trials: int, study: Study) -> "Search":
    """Each trial has one seed, and the winner has the cell's runs."""
    from embedlab.studies.search import tune

    repeats, fixed = take(job, "runs")
    fixed += [] if space == "auto" else [f"search={space}"]
    # A search can only grow, so one with another budget has its own folder.
    folder = study.folder / "searches" / study.folder_of([*fixed, f"trials={trials}"]).name
    budget = [f"trials={trials}", f"final_runs={repeats.get('runs', 1)}"]
    placement = [f"output_dir={folder}", f"on_change={study.on_change}", *study.launcher.overrides]
    return tune([*fixed, *budget, *placement], study.trust)


def _measure(cell: Cell, folders: list[Path], tolerance: float) -> None:
    if cell.metric == "seconds_per_epoch":
        values = [r.seconds["fit"] / len(r.history["loss"]) for r in _results(folders)]
        style = ERROR
    else:
        part, _, metric = cell.metric.rpartition(".")
        values = []
        for metrics in map(files.read_metrics, folders):
            scores, style = metrics.get(part or "test", {}), style_of(metric, metrics["styles"])
            if metric not in scores:
                there = ", ".join(scores) or "nothing"
                raise UserError(f"its run has no {cell.metric}, only: {there}")
            values += scores[metric]["values"]
    summary = summarize([{"": values}])[""]
    cell.ours, cell.std, cell.runs = summary["mean"], summary["std"], len(values)
    cell.percent = style.percent
    if cell.published is not None:
        cell.miss = style.as_loss(summary["mean"] - cell.published) > tolerance + 1e-9


def _results(folders: list[Path]) -> Iterator[SeedResult]:
    for folder in folders:
        yield from files.read_json(folder / files.HISTORY, list[SeedResult])


def _count(cell: Cell, overrides: list[str]) -> None:
    with silenced():
        graph = pipeline.load_data(overrides, LOADED).data
    if graph.kind != "graph":
        raise UserError(f"only graphs have the statistic {cell.metric}")
    cell.ours = {
        "nodes": len(graph.names),
        "edges": graph.edges,
        "classes": len(graph.classes),
        "features": 0 if graph.features is None else graph.features.shape[1],
        "label_rate": len(graph.partition.train if graph.partition else ()) / len(graph.names),
    }[cell.metric]
    cell.miss = cell.published is not None and cell.spell(cell.ours) != cell.spell(cell.published)


def _print_alike(cells: list[Cell]) -> None:
    """A cell that was not run is printed as the measured ones of its metric are."""
    measured = {cell.metric.rpartition(".")[2]: cell.percent for cell in cells if cell.runs}
    for cell in cells:
        metric = cell.metric.rpartition(".")[2]
        cell.percent = measured.get(metric, style_of(metric, {}).percent)


def _compare(cells: list[Cell], folders: Folders) -> list[Cell]:
    """Rank and mark the cells of a column that share a metric, data and split.

    Returns those that have too few runs to be tested against the best.
    """
    from scipy.stats import rankdata

    groups: dict[str, list[tuple[Cell, float, Scores]]] = {}
    for cell in cells:
        folder, *_ = own = folders[cell.row, cell.column]
        task, data = (
            files.read_config(folder)["task"],
            files.read_record(folder)["data_fingerprint"],
        )
        split = [task["splits"] > 1, *map(task.get, _OF_THE_SPLIT)]
        alike = groups.setdefault(repr((cell.column, cell.metric, data, split)), [])
        alike.append((cell, *_as_losses(cell, own)))
    untested = []
    for group in (group for group in groups.values() if len(group) > 1):
        members, means, scores = zip(*group, strict=True)
        ranks = rankdata([round(mean, 12) for mean in means])
        tied, too_few = tied_with_best(scores, int(ranks.argmin()))
        for place, cell in enumerate(members):
            cell.rank = float(ranks[place])
            cell.bold = place in tied or cell.rank == float(ranks.min())
        untested += [members[place] for place in sorted(too_few) if not members[place].bold]
    return untested


def _as_losses(cell: Cell, folders: list[Path]) -> tuple[float, Scores]:
    """The cell's mean and its scores, signed so that lower is better."""
    part, _, metric = cell.metric.rpartition(".")
    style, scores = style_of(metric, files.read_metrics(folders[0])["styles"]), dict[int, Any]()
    for result in _results(folders):
        # A probe scores all its splits on one model.
        for split, value in enumerate(
            getattr(result, part or "test").get(metric, ()), result.split
        ):
            scores.setdefault(split, []).append(style.as_loss(value))
    return style.as_loss(cell.ours or 0), scores
