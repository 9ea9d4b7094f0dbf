"""The files of a run folder. It is read as JSON, YAML and safetensors, which execute nothing."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import yaml
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from embedlab import atomic
from embedlab.console import spreadsheet_text
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError

FORMAT = 1

RECORD = "run.json"
CONFIG = "config.yaml"
NAMES = "names.json"
HISTORY = "history.json"
WEIGHTS = "weights.safetensors"
OUTPUTS = "outputs.safetensors"
DETAILS = "details.json"
DATA = "data.safetensors"
METRICS = "metrics.json"  # written last, so it marks a finished run
ALL = RECORD, CONFIG, NAMES, HISTORY, WEIGHTS, OUTPUTS, DETAILS, DATA, METRICS


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise UserError(f"{path} is missing from the run folder.") from None
    except (msgspec.DecodeError, yaml.YAMLError, SafetensorError) as error:
        raise UserError(f"{path} is damaged: {error}") from None


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise UserError(f"{folder} is not a run folder: it has no {RECORD}.")
    record = read_json(folder / RECORD, dict)
    if record.get("format") != FORMAT:
        raise UserError(
            f"{folder} has run format {record.get('format')}, and this embedlab reads format "
            f"{FORMAT}. Upgrade embedlab to open it."
        )
    return record


def read_config(folder: Path) -> dict[str, Any]:
    with _reading(folder / CONFIG):
        return msgspec.convert(yaml.safe_load((folder / CONFIG).read_bytes()), dict)


def write_config(folder: Path, config: dict[str, Any]) -> None:
    atomic.write(folder / CONFIG, as_yaml(config))


def as_yaml(config: dict[str, Any]) -> bytes:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True, encoding="utf-8")


def plain(content: Any) -> Any:
    """As it would be read back from JSON."""
    return msgspec.json.decode(msgspec.json.encode(content))


def read_json(path: Path, shape: Any = Any) -> Any:
    with _reading(path):
        return msgspec.json.decode(path.read_bytes(), type=shape)


def write_json(path: Path, content: Any, indent: bool = False, durable: bool = True) -> None:
    text = msgspec.json.encode(content)
    atomic.write(path, msgspec.json.format(text) + b"\n" if indent else text, durable)


def read_arrays(path: Path, *names: str) -> Arrays:
    """All arrays of the file, or those of the named ones that it has."""
    with _reading(path), safe_open(path, "numpy") as file:
        stored = file.keys()
        return {name: file.get_tensor(name) for name in stored if name in names or not names}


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
