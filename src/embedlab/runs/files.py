"""The files of a run folder. It is read as JSON, YAML and safetensors, which execute nothing."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import yaml
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from embedlab import atomic, migrations
from embedlab.console import spreadsheet_text
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError

RECORD = "run.json"
CONFIG = "config.yaml"
NAMES = "names.json"
HISTORY = "history.json"
WEIGHTS = "weights.safetensors"
OUTPUTS = "outputs.safetensors"
DETAILS = "details.json"
DATA = "data.safetensors"
METRICS = "metrics.json"  # written last, so it marks a finished run
SUMMARY = "summary.txt"
RACE = "race.json"  # of `model=auto`: the config that was asked for, and what it tried
ALL = RECORD, CONFIG, RACE, NAMES, HISTORY, WEIGHTS, OUTPUTS, DETAILS, DATA, METRICS, SUMMARY
FAILURE = "error.txt"  # a failed job's traceback
DROPPED = "dropped.txt"  # in place of the arrays of a job that was not among a sweep's best


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        if (note := path.with_name(DROPPED)).exists():
            raise UserError(f"{path.parent}: {note.read_text('utf-8').strip()}") from None
        raise UserError(f"{path} is missing from the run folder.") from None
    except (msgspec.DecodeError, yaml.YAMLError, SafetensorError) as error:
        raise UserError(f"{path} is damaged: {error}") from None


def is_run(path: object) -> bool:
    return isinstance(path, str | Path) and Path(path, RECORD).is_file()


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise UserError(f"{folder} is not a run folder: it has no {RECORD}.")
    record = read_json(folder / RECORD, dict)
    migrations.require_known(record.get("format"), folder)
    return {"sources": {}} | record


def read_config(folder: Path) -> dict[str, Any]:
    with _reading(folder / CONFIG):
        stored = msgspec.convert(yaml.safe_load((folder / CONFIG).read_bytes()), dict)
    return migrations.stored_config(stored, folder / CONFIG)


def read_metrics(folder: Path) -> dict[str, Any]:
    metrics = read_json(folder / METRICS, dict)
    if "styles" in metrics:
        return metrics
    is_recommender = read_record(folder)["kind"] == "ratings"
    return migrations.metrics(metrics, read_json(folder / DETAILS, dict) if is_recommender else {})


def write_config(path: Path, config: dict[str, Any]) -> None:
    atomic.write(path, as_yaml(config).encode())


def as_yaml(config: dict[str, Any]) -> str:
    stored = {"format": migrations.FORMAT} | config
    return yaml.dump(stored, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    """Quotes text such as 1e3, which OmegaConf would read back as a number."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d[\d_.]*[eE][-+]?\d+$"), list("-+0123456789")
)


def plain(content: Any) -> Any:
    """As it would be read back from JSON."""
    return msgspec.json.decode(msgspec.json.encode(content))


def read_json(path: Path, shape: Any = Any) -> Any:
    with _reading(path):
        return msgspec.json.decode(path.read_bytes(), type=shape)


def write_json(path: Path, content: Any, indent: bool = False, durable: bool = True) -> None:
    text = msgspec.json.encode(content)
    atomic.write(path, msgspec.json.format(text) + b"\n" if indent else text, durable)


def read_arrays(path: Path, *names: str, without: str = "") -> Arrays:
    """All arrays of the file, or those of the named ones that it has."""
    with _reading(path), safe_open(path, "numpy") as file:
        stored = [name for name in file.keys() if name != without]  # noqa: SIM118
        return {name: file.get_tensor(name) for name in stored if name in names or not names}


def adjacency_in(data: Arrays, size: int) -> Any:
    """From the arrays of DATA. scipy trusts a matrix's indices, and a file's may point anywhere."""
    from scipy.sparse import csr_array

    matrix = csr_array((data["weights"], data["neighbours"], data["offsets"]), (size, size))
    matrix.check_format(full_check=True)
    return matrix


def write_arrays(path: Path, arrays: Arrays) -> None:
    # safetensors copies an array's memory as it lies, whatever its strides.
    contiguous = {k: a if a.flags.c_contiguous else a.copy() for k, a in arrays.items()}
    with atomic.replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode  # safetensors would make the file private
        try:
            save_file(contiguous, scratch)
        except SafetensorError as error:
            raise UserError(f"Cannot write {path}: {error}") from None
        scratch.chmod(mode)


def write_csv(path: Path, rows: Sequence[Sequence[object]]) -> None:
    """No cell is left for a spreadsheet to take as a formula."""
    text = io.StringIO()
    guarded = ([spreadsheet_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(text).writerows(guarded)
    atomic.write(path, text.getvalue().encode())
