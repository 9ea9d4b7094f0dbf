"""Several files that belong together, in a folder or in a zip archive of one."""

import io
import re
from pathlib import Path, PurePosixPath

import numpy as np

from embedlab.datasets.text_files import members, read_bytes, read_member
from embedlab.errors import UserError


class Bundle:
    def __init__(self, path: Path, is_nested: bool = False) -> None:
        self.path = path
        if path.is_dir():
            found = path.rglob("[!.]*") if is_nested else path.glob("[!.]*")
            files = [file.relative_to(path).as_posix() for file in sorted(found) if file.is_file()]
        else:
            files = members(path)
        self._members = {PurePosixPath(file).name: file for file in files}
        self.names = sorted(self._members)

    def read(self, name: str) -> bytes:
        if self.path.is_dir():
            return read_bytes(self.path / self._members[name])
        return read_member(self.path, self._members[name])


def read_numbers(content: bytes, name: str) -> np.ndarray:
    """[lines, columns] of a file of numbers between commas. A blank is NaN."""
    import pandas

    try:
        frame = pandas.read_csv(
            io.BytesIO(content.rstrip(b"\r\n") + b"\n"),
            header=None,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
        is_whole = all(kind.kind == "i" for kind in frame.dtypes)
        return frame.to_numpy(np.int64 if is_whole else np.float64)
    except ValueError as error:
        raise UserError(f"{name} must hold only numbers: {error}") from None


def plain_name(name: str | None, example: str) -> str:
    """A dataset's name, which becomes part of a path and of an address."""
    if not name or not re.fullmatch(r"\w[\w.+-]*", name):
        raise UserError(f"Give the dataset's name, as in {example}, or its dataset.path.")
    return name
