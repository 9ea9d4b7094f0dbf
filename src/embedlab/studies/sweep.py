"""`train -m`: every combination of the listed values, ranked by validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob
from hydra.errors import HydraException

from embedlab import atomic
from embedlab.config.compose import GROUPS, PATH_KEYS, choices, compose, split_override
from embedlab.contracts.results import badness
from embedlab.errors import UserError
from embedlab.runs import files
from embedlab.runs.writer import summarize
from embedlab.studies import render
from embedlab.studies.study import Study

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
            cells = [f"{s['mean']:.4f} ± {s['std']:.4f}" if s else "" for s in scores]
            lines.append([str(rank), *(row["setting"][k] for k in keys), *cells, str(row["runs"])])
        return lines

    def write(self) -> None:
        keys, _ = self._columns()
        every = list({(p, m): 0 for p in ("val", "test") for row in self.rows for m in row[p]})
        stats = [(part, metric, stat) for part, metric in every for stat in ("mean", "std")]
        lines: list[list[object]] = [["rank", *keys, *map("_".join, stats), "runs"]]
        for rank, row in enumerate(self.rows, 1):
            scores = [row[part].get(metric, {}).get(stat) for part, metric, stat in stats]
            lines.append([rank, *row["setting"].values(), *scores, row["runs"]])
        files.write_csv(self.folder / "results.csv", lines)
        failed = "".join(f"\n- Failed: {render.markdown_text(': '.join(f))}" for f in self.failures)
        atomic.write(self.folder / "results.md", (render.markdown(self.table()) + failed).encode())

    def _columns(self) -> tuple[list[str], list[tuple[str, str]]]:
        """The swept keys, and each row's main metrics."""
        mains = {(p, next(iter(row[p]))): 0 for p in ("val", "test") for row in self.rows if row[p]}
        return list(self.rows[0]["setting"] if self.rows else ()), list(mains)


def sweep(overrides: Sequence[str], trust: bool) -> Ranking:
    study, overrides = Study.from_overrides("sweep", overrides, trust)
    axes = list(map(_values, overrides))
    if (total := math.prod(map(len, axes))) > _MOST_JOBS:
        raise UserError(f"This sweep has {total:,} jobs, and the most is {_MOST_JOBS:,}.")
    jobs = list(product(*axes))
    _require_some_valid(jobs)
    errors = study.run(jobs)

    swept = [place for place, axis in enumerate(axes) if len(axis) > 1]
    groups: dict[tuple[tuple[str, str], ...], list[Path]] = {}
    failures = []
    for job, error in zip(jobs, errors, strict=True):
        if error:
            failures.append((" ".join(job[place] for place in swept), error))
            continue
        varied = (split_override(job[place]) for place in swept)
        setting = tuple((key.lstrip("+"), value) for key, value in varied if key not in _REPEATS)
        groups.setdefault(setting, []).append(study.folder_of(job))

    rows = [
        {"number": number} | _pool(dict(setting), folders, study.folder)
        for number, (setting, folders) in enumerate(groups.items(), 1)
    ]
    ranking = Ranking(study.folder, sorted(rows, key=rank_key), failures)
    study.save(overrides=overrides, rows=ranking.rows, failures=failures)
    ranking.write()
    return ranking


def rank_key(row: dict[str, Any]) -> tuple[bool, str, float]:
    """Like is ranked with like, and a setting without validation scores comes last."""
    metric = next(iter(row["val"]), "")
    return not metric, metric, badness(metric, row["val"][metric]["mean"]) if metric else 0


def _values(override: str) -> list[str]:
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
        raise UserError(f"{override} is no list of values. To search an interval, use tune.")
    if isinstance(pattern := parsed.value(), Glob):
        return [f"{key}={name}" for name in pattern.filter(choices(key) if key in GROUPS else [])]
    values: dict[str, None] = {}
    for text in parsed.sweep_string_iterator():
        values[f"{key}={text}"] = None
        if len(values) > _MOST_JOBS:
            break
    return list(values)


def _require_some_valid(jobs: list[tuple[str, ...]]) -> None:
    """A misspelt key fails every job in the same way, so it is reported once."""
    problem = UserError("This sweep has no jobs.")
    for job in jobs:
        try:
            compose(job)
            return
        except UserError as error:
            problem = error
    raise problem


def _pool(setting: dict[str, str], folders: list[Path], root: Path) -> dict[str, Any]:
    metrics = [files.read_json(folder / files.METRICS, dict) for folder in folders]
    pooled = {
        part: summarize([{name: s["values"] for name, s in run[part].items()} for run in metrics])
        for part in ("val", "test")
    }
    counts = [len(s["values"]) for part in pooled.values() for s in part.values()]
    places = [folder.relative_to(root).as_posix() for folder in folders]
    return {
        "setting": setting,
        **pooled,
        "runs": max(counts, default=len(folders)),
        "folders": places,
    }
