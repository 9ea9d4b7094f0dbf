"""Loading a config's dataset, once for the jobs that follow one another in a process."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from embedlab.config.build import checked
from embedlab.config.files import Config
from embedlab.config.overrides import PAIR_FILES, PATH_KEYS
from embedlab.config.sources import sources
from embedlab.console import Note, log, recording
from embedlab.contracts.values import leaves
from embedlab.errors import UserError
from embedlab.runs import files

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
            self.entries[key] = _load(dataset, node, given)
        else:
            for note in self.entries[key].notes:
                log.log(*note)
        return self.entries[key]


def _load(dataset: Any, node: Config, given: Any) -> Loaded:
    from embedlab.contracts.data import Data

    started = time.perf_counter()
    with recording() as notes:
        if not isinstance(data := dataset.load() if given is None else dataset.adopt(given), Data):
            from embedlab.datasets.pyg import from_pyg

            data = from_pyg(data, directed=False, origin="The dataset")
        data = _with_further_keys(data, node)
    return Loaded(data, data.fingerprint(), time.perf_counter() - started, notes)


def _with_further_keys(data: Any, node: Config) -> Any:
    """Those that every dataset has: see configs/train.yaml."""
    if pair_files := {key: node[key] for key in PAIR_FILES if node.get(key)}:
        from embedlab.datasets.pair_tables import with_held_out_pairs

        if data.kind != "graph":
            raise UserError(f"dataset.{min(pair_files)} applies to a graph, not to {data.kind}.")
        data = with_held_out_pairs(data, pair_files)
    if files.is_run(node.get("features")):
        from embedlab.datasets.further_features import with_vectors

        folder = Path(node["features"])
        data = with_vectors(data, *_vectors_of(folder), folder.name)
    if node.get("text") == "names":
        from embedlab.datasets.further_features import with_names_as_text

        encoder = checked(node.get("text_encoder"), str | None, "dataset.text_encoder")
        data = with_names_as_text(data, encoder)
    return data


def _vectors_of(folder: Path) -> tuple[list[str], Any]:
    if not (folder / files.METRICS).exists():
        raise UserError(f"{folder} is unfinished. Continue it with: train resume={folder}")
    vectors = files.read_arrays(folder / files.OUTPUTS, "embeddings").get("embeddings")
    if vectors is None:
        raise UserError(f"dataset.features={folder} is a run whose model has no vectors.")
    return files.read_json(folder / files.NAMES, dict)["names"], vectors


def is_same_data(record: dict[str, Any], fingerprint: str) -> bool:
    """Format 1 had only the first part of today's fingerprint."""
    stored = record.get("data_fingerprint")
    return stored == (fingerprint.partition("+")[0] if record["format"] == 1 else fingerprint)
