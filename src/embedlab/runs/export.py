"""Writing a run's vectors for other tools."""

import re
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from embedlab import atomic
from embedlab.console import count, log, printable, spreadsheet_text
from embedlab.errors import UserError
from embedlab.runs import files

_CHUNK_VALUES = 2**20


def _rows_as_text(vectors: np.ndarray, separator: str) -> Iterator[str]:
    """Each number in the fewest digits that read back exactly."""
    import pyarrow as pa
    import pyarrow.compute as pc

    rows = max(1, _CHUNK_VALUES // vectors.shape[1])
    for start in range(0, len(vectors), rows):
        chunk = vectors[start : start + rows]
        offsets = np.arange(len(chunk) + 1, dtype=np.int32) * chunk.shape[1]
        cells = pa.ListArray.from_arrays(offsets, pa.array(chunk.ravel()).cast(pa.string()))
        yield from pc.binary_join(cells, separator).to_pylist()


def _write_lines(path: Path, *parts: Iterator[str] | list[str]) -> None:
    with (
        atomic.writing_to(path) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        for lines in parts:
            file.writelines(f"{line}\n" for line in lines)


def _respell(names: list[str], spell: Callable[[str], str], reason: str) -> list[str]:
    """Names that need no change keep their spelling. The others get `_` added until distinct."""
    spelt = list(map(spell, names))
    taken = {name for name, new in zip(names, spelt, strict=True) if name == new}
    if changed := len(names) - len(taken):
        log.warning(f"{count(changed, 'name')} changed, since {reason}")
    for row, name in enumerate(names):
        if spelt[row] != name:
            while spelt[row] in taken:
                spelt[row] += "_"
            taken.add(spelt[row])
    return spelt


def word2vec(names: list[str], vectors: np.ndarray, path: Path) -> None:
    words = _respell(
        names, lambda name: re.sub(r"[ \t\r\n]", "_", name), "words hold _, not spaces"
    )
    rows = map(" ".join, zip(words, _rows_as_text(vectors, " "), strict=True))
    _write_lines(path, [f"{len(names)} {vectors.shape[1]}"], rows)


def projector(names: list[str], vectors: np.ndarray, path: Path) -> None:
    """TensorFlow's Embedding Projector takes no header when the metadata has one column."""
    path.mkdir(exist_ok=True)
    _write_lines(path / "vectors.tsv", _rows_as_text(vectors, "\t"))

    def one_cell(name: str) -> str:
        return re.sub(r"[\t\r\n]", lambda match: printable(match[0]), name)

    _write_lines(path / "metadata.tsv", _respell(names, one_cell, "cells hold no tab or line end"))


def csv(names: list[str], vectors: np.ndarray, path: Path) -> None:
    cells = ('"' + spreadsheet_text(name).replace('"', '""') + '"' for name in names)
    rows = map(",".join, zip(cells, _rows_as_text(vectors, ","), strict=True))
    _write_lines(path, [",".join(["name", *_columns(vectors)])], rows)


def parquet(names: list[str], vectors: np.ndarray, path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    table = pa.table({"name": names} | dict(zip(_columns(vectors), vectors.T, strict=True)))
    with atomic.writing_to(path) as scratch, scratch.open("wb") as file:
        write_table(table, file, use_dictionary=False)


def npz(names: list[str], vectors: np.ndarray, path: Path) -> None:
    with atomic.writing_to(path) as scratch, scratch.open("wb") as file:
        np.savez(file, names=np.array(names), embeddings=vectors)


def _columns(vectors: np.ndarray) -> list[str]:
    return [f"dim{number}" for number in range(vectors.shape[1])]


# Each format's writer, and its default name inside the run folder.
FORMATS = {
    "word2vec": (word2vec, "vectors.txt"),
    "projector": (projector, "projector"),
    "csv": (csv, "vectors.csv"),
    "parquet": (parquet, "vectors.parquet"),
    "npz": (npz, "vectors.npz"),
}


def export_vectors(
    names: list[str],
    vectors: np.ndarray,
    format: str | None,
    out: str | PathLike[str] | None,
    run_folder: Path,
) -> Path:
    """Without a format, the ending of `out` gives it. Without `out`, it goes into the run."""
    if format is None:
        ending = Path(out or "").suffix.lower()[1:]
        format = ending if ending in FORMATS else "word2vec"
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    write, default = FORMATS[format]
    path = Path(out).expanduser() if out else run_folder / default
    if (real := path.resolve()).name in files.ALL and (real.parent / files.RECORD).exists():
        raise UserError(f"{path} is part of a run. Choose another name.")
    if path.is_dir() and format != "projector":
        path = path / default
    path.parent.mkdir(parents=True, exist_ok=True)
    if not out:  # a run folder may be anyone's, so its links are not written through
        for file in (path, path / "vectors.tsv", path / "metadata.tsv"):
            if file.is_symlink():
                file.unlink()
    write(names, vectors, path)
    return path
