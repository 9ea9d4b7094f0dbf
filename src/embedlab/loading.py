"""Loading a config's dataset, once for the jobs that follow one another in a process."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from embedlab.config.files import Config
from embedlab.config.overrides import PAIR_FILES, PATH_KEYS
from embedlab.config.sources import sources
from embedlab.console import Note, log, recording
from embedlab.contracts.values import leaves
from embedlab.errors import UserError

_KEPT = 4


class Loaded(NamedTuple):
    data: Any
    fingerprint: str
    seconds: float
    notes: list[Note]


@dataclass
class DataCache:
    entries: dict[str, Loaded] = field(default_factory=dict)

    def get(self, config: Config, dataset: Any, trust: bool, given: Any = None) -> Loaded:
        """The notes of loading are given again each time, since each run keeps its own."""
        node = {key: value for key, value in config["dataset"].items() if key != "transforms"}
        paths = [Path(v) for k, v in leaves(node, "dataset.") if k in PATH_KEYS and v]
        inside = [file for path in paths for file in (path, *path.rglob("*")) if file.exists()]
        stamps = [(file.stat().st_mtime_ns, file.stat().st_size) for file in inside]
        key = repr((node, stamps, sources({"dataset": node}, trust, ("dataset",))))
        if key not in self.entries:
            self.entries = dict(list(self.entries.items())[1 - _KEPT :])
            load = dataset.load if given is None else lambda: dataset.adopt(given)
            self.entries[key] = _load(load, {k: node[k] for k in PAIR_FILES if node.get(k)})
        else:
            for note in self.entries[key].notes:
                log.log(*note)
        return self.entries[key]


def _load(load: Callable[[], Any], pair_files: dict[str, str]) -> Loaded:
    from embedlab.contracts.data import Data

    started = time.perf_counter()
    with recording() as notes:
        if not isinstance(data := load(), Data):
            from embedlab.datasets.pyg import from_pyg

            data = from_pyg(data, directed=False, origin="The dataset")
        if pair_files:
            from embedlab.datasets.pair_tables import with_held_out_pairs

            if data.kind != "graph":
                raise UserError(f"dataset.{min(pair_files)} applies to a graph, not {data.kind}.")
            data = with_held_out_pairs(data, pair_files)
    return Loaded(data, data.fingerprint(), time.perf_counter() - started, notes)


def is_same_data(record: dict[str, Any], fingerprint: str) -> bool:
    """Format 1 had only the first part of today's fingerprint."""
    stored = record.get("data_fingerprint")
    return stored == (fingerprint.partition("+")[0] if record["format"] == 1 else fingerprint)
