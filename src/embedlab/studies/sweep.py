"""`train -m`: every combination of the listed values, ranked by validation."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob
from hydra.errors import HydraException

from embedlab import atomic
from embedlab.config.build import checked
from embedlab.config.compose import compose
from embedlab.config.files import choices, own_folders
from embedlab.config.overrides import PATH_KEYS, keys_of, split_override, take
from embedlab.console import log
from embedlab.contracts.values import Count
from embedlab.errors import UserError
from embedlab.runs import files
from embedlab.runs.results import SeedResult, distinct, spelled, style_of, summarize
from embedlab.studies import render
from embedlab.studies.study import Study, job_overrides, sweeper_params

_MOST_JOBS = 100_000
_REPEATS = ("seed", "task.split_seed")  # these repeat a setting, and are pooled


@dataclass(frozen=True)
class Ranking:
    """Each of `rows` has a `setting`, and `val` and `test` as in metrics.json. Best first."""

    folder: Path
    rows: list[dict[str, Any]]
    failures: list[tuple[str, str]]

    def table(self) -> list[list[str]]:
        keys, metrics = self._columns()
        lines = [["rank", *keys, *(f"{part} {metric}" for part, metric in metrics), "runs"]]
        for rank, row in enumerate(self.rows, 1):
            scores = [row[part].get(metric) for part, metric in metrics]
            cells = [spelled(summary) if summary else "" for summary in scores]
            lines.append([str(rank), *(row["setting"][k] for k in keys), *cells, str(row["runs"])])
        return lines

    def to_frame(self) -> Any:
        """The rows of results.csv, as a pandas DataFrame."""
        from pandas import to_numeric

        frame = render.frame(self._lines())
        for key in self._columns()[0]:
            with suppress(ValueError):  # a setting is kept as the text that was typed
                frame[key] = to_numeric(frame[key])
        return frame

    def write(self) -> None:
        files.write_csv(self.folder / "results.csv", self._lines())
        failed = "".join(f"\n- Failed: {render.markdown_text(': '.join(f))}" for f in self.failures)
        atomic.write(self.folder / "results.md", (render.markdown(self.table()) + failed).encode())

    def _lines(self) -> list[list[Any]]:
        keys, _ = self._columns()
        every = list({(p, m): 0 for p in ("val", "test") for row in self.rows for m in row[p]})
        stats = [(part, metric, stat) for part, metric in every for stat in ("mean", "std")]
        lines: list[list[Any]] = [["rank", *keys, *map("_".join, stats), "runs"]]
        for rank, row in enumerate(self.rows, 1):
            scores = [row[part].get(metric, {}).get(stat) for part, metric, stat in stats]
            lines.append([rank, *row["setting"].values(), *scores, row["runs"]])
        return lines

    def _columns(self) -> tuple[list[str], list[tuple[str, str]]]:
        """The swept keys, and each row's main metrics."""
        mains = {(p, next(iter(row[p]))): 0 for p in ("val", "test") for row in self.rows if row[p]}
        return list(self.rows[0]["setting"] if self.rows else ()), list(mains)


def sweep(overrides: Sequence[str], trust: bool) -> Ranking:
    own, overrides = take(overrides, "keep_weights")
    folders, typed = own_folders(overrides), job_overrides(overrides)
    axes = [_values(override, folders) for override in typed]
    for key, values in sweeper_params(overrides, _first_valid(axes)).items():
        if key.lstrip("+") not in keys_of(typed):  # as in Hydra, the command line wins
            axes.append(_values(f"{key}={values}", folders))
    study = Study.from_overrides("sweep", overrides, _first_valid(axes), trust)
    if own:
        kept = checked(yaml.safe_load(own["keep_weights"]), Count, "keep_weights")
        study = replace(study, after_each=partial(_drop_weights, study.folder, kept))
    jobs = list(product(*axes))
    errors = study.run(jobs)

    swept = [place for place, axis in enumerate(axes) if len(axis) > 1]
    groups: dict[tuple[tuple[str, str], ...], list[Sequence[str]]] = {}
    failures = []
    for job, error in zip(jobs, errors, strict=True):
        if error:
            failures.append((" ".join(job[place] for place in swept), error))
            continue
        varied = (split_override(job[place]) for place in swept)
        setting = tuple((key.lstrip("+"), value) for key, value in varied if key not in _REPEATS)
        groups.setdefault(setting, []).append(job)

    rows = [
        {"number": number, "overrides": _as_one_command(repeats)}
        | _pool(dict(setting), list(map(study.folder_of, repeats)), study.folder)
        for number, (setting, repeats) in enumerate(groups.items(), 1)
    ]
    ranking = Ranking(study.folder, sorted(rows, key=rank_key), failures)
    if rows or not (study.folder / "results.csv").exists():
        study.save(overrides=typed, rows=ranking.rows, failures=failures)
        ranking.write()
    else:
        log.warning("Every job failed, so the earlier results.csv is left as it was")
    return ranking


def _as_one_command(repeats: list[Sequence[str]]) -> list[str]:
    """Jobs that differ only in their seeds, as a sweep over those."""
    merged = []
    for overrides in zip(*repeats, strict=True):
        first, *others = dict.fromkeys(overrides)
        merged.append(",".join([first, *(split_override(other)[1] for other in others)]))
    return merged + ["hydra.mode=MULTIRUN"] * (len(repeats) > 1)


def rank_key(row: dict[str, Any]) -> tuple[bool, str, float]:
    """Like is ranked with like, and a setting without validation scores comes last."""
    metric = next(iter(row["val"]), "")
    score = style_of(metric, row["styles"]).as_loss(row["val"][metric]["mean"]) if metric else 0
    return not metric, metric, score


def _drop_weights(folder: Path, kept: int) -> None:
    """Of all finished jobs but the best, as the sweep goes, so that the disk never fills."""
    jobs = [path.parent for path in folder.glob(f"runs/*/{files.WEIGHTS}")]
    ranks = {
        job: rank_key(files.read_metrics(job)) for job in jobs if (job / files.METRICS).exists()
    }
    for metric in {rank[1] for rank in ranks.values()}:
        alike = sorted((rank, job) for job, rank in ranks.items() if rank[1] == metric)
        for _, job in alike[kept:]:
            note = (
                "keep_weights left only this job's scores. Train it again from its config.yaml.\n"
            )
            atomic.write(job / files.DROPPED, note.encode(), durable=False)
            for name in (files.OUTPUTS, files.DATA, files.NAMES, files.DETAILS, files.WEIGHTS):
                (job / name).unlink(missing_ok=True)


def _values(override: str, folders: list[Path]) -> list[str]:
    key, value = split_override(override)
    if key in PATH_KEYS:  # a comma can be part of a file's name
        whole = Path(value).expanduser().exists()
        return [override] if whole else [f"{key}={path}" for path in value.split(",")]
    try:
        parsed = OverridesParser.create().parse_overrides([override])[0]
    except HydraException:
        return [override]  # composing says what is wrong with it, or takes it as typed
    if not parsed.is_sweep_override():
        return [override]
    if not parsed.is_discrete_sweep():
        raise UserError(f"{override} is not a list of values. To search an interval, use tune.")
    if isinstance(pattern := parsed.value(), Glob):
        return [f"{key}={name}" for name in pattern.filter(choices(key.lstrip("+"), folders))]
    values: dict[str, None] = {}
    for text in parsed.sweep_string_iterator():
        values[f"{key}={text}"] = None
        if len(values) > _MOST_JOBS:
            break
    return list(values)


def _first_valid(axes: list[list[str]]) -> tuple[str, ...]:
    """A misspelt key fails every job in the same way, so it is reported once."""
    if (total := math.prod(map(len, axes))) > _MOST_JOBS:
        raise UserError(f"This sweep has {total:,} jobs, and the limit is {_MOST_JOBS:,}.")
    problem = UserError("This sweep has no jobs.")
    for job in product(*axes):
        try:
            compose(job)
            return job
        except UserError as error:
            problem = error
    raise problem


def _pool(setting: dict[str, str], folders: list[Path], root: Path) -> dict[str, Any]:
    results = distinct(
        result
        for folder in folders
        for result in files.read_json(folder / files.HISTORY, list[SeedResult])
    )
    pooled = {part: summarize(getattr(r, part) for r in results) for part in ("val", "test")}
    counts = [len(s["values"]) for part in pooled.values() for s in part.values()]
    return {
        "setting": setting,
        **pooled,
        "styles": files.read_metrics(folders[0])["styles"],
        "runs": max(counts, default=len(results)),
        "folders": [folder.relative_to(root).as_posix() for folder in folders],
    }
