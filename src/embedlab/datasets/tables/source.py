"""The settings that every dataset of the user's own tables has."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from embedlab.contracts.data import Data, Dataset
from embedlab.contracts.values import Natural
from embedlab.datasets.headings import heading
from embedlab.datasets.tables.frames import table_from_frame
from embedlab.datasets.tables.read import read_table
from embedlab.datasets.tables.table import Reading, Table, TableFormat
from embedlab.errors import UserError

Inputs = dict[str, Any]  # a Path or a DataFrame for each table that was given, by its name
_PARTS = {"train": "train", "dev": "val", "valid": "val", "val": "val", "test": "test"}


@dataclass(frozen=True, kw_only=True)
class TableSource(Dataset):
    tables: ClassVar[tuple[str, ...]]
    """Their names in `data=`. The first is at `dataset.path`, and the others at `dataset.NAME`."""

    path: Path | None
    encoding: str | None
    delimiter: str | None
    header: bool | None
    skip_rows: Natural | None
    decimal: Literal[".", ","] | None

    @abstractmethod
    def assemble(self, inputs: Inputs) -> Data: ...

    def load(self) -> Data:
        return self.adopt({})

    def adopt(self, data: Any) -> Data:
        main = self.tables[0]
        frames = data if isinstance(data, Mapping) else {main: data}
        if unknown := [name for name in frames if name not in self.tables]:
            raise UserError(f"data= takes {', '.join(self.tables)} here, and not {unknown[0]!r}.")
        inputs = {}
        for name in self.tables:
            key = "path" if name == main else name
            path, frame = getattr(self, key), frames.get(name)
            if path and frame is not None:
                raise UserError(f"Give the {name} either in data= or as dataset.{key}, not both.")
            if path or frame is not None:
                inputs[name] = path or frame
        if main not in inputs:
            raise UserError(
                f"dataset.path must be given: dataset.path=... From Python, data= can hold the "
                f"{main} instead."
            )
        return self.assemble(inputs)

    def reading(
        self, usual: Iterable[str], chosen: Iterable[object], name_columns: int = 1
    ) -> Reading:
        """For `path`, given its usual headings and the columns that the user chose."""
        settled = TableFormat(self.delimiter, self.header, self.skip_rows, self.decimal)
        return Reading(
            _headings(usual, chosen), settled, encoding=self.encoding, name_columns=name_columns
        )

    def read(self, inputs: Inputs, name: str, reading: Reading) -> Table:
        if isinstance(given := inputs[name], Path):
            return read_table(given, reading)
        for key in ("delimiter", "header", "skip_rows"):
            if getattr(reading.format, key) is not None:
                raise UserError(f"{reading.key}.{key} describes a file, and not a DataFrame.")
        # Row numbers can be the ids of a table that has a row a node or item.
        return table_from_frame(given, name, reading, index_may_be_ids=reading.key != "dataset")

    def read_other(
        self,
        inputs: Inputs,
        name: str,
        usual: Iterable[str],
        chosen: Iterable[object],
        is_known: Callable[[str], bool],
    ) -> Table:
        """The table that `dataset.NAME_format` describes."""
        settled, headings = getattr(self, f"{name}_format"), _headings(usual, chosen)
        reading = Reading(headings, settled, f"dataset.{name}_format", self.encoding, is_known)
        return self.read(inputs, name, reading)


def files_of_parts(folder: Path) -> dict[str, Path]:
    """By "train", "val" and "test", if this is a folder that has a `train.txt`."""
    paths = [(part, folder / f"{name}.txt") for name, part in _PARTS.items()]
    found = {part: path for part, path in paths if path.is_file()}
    return found if "train" in found else {}


def _headings(usual: Iterable[str], chosen: Iterable[object]) -> set[str]:
    named = [str(choice) for choice in chosen if choice is not None]
    return {*usual, *(heading(name) for name in named if not name.isdecimal())}
