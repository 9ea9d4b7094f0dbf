"""The settings that every dataset of the user's own tables has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from embedlab.contracts.data import Dataset
from embedlab.contracts.values import Natural
from embedlab.datasets.tables.read import read_table
from embedlab.datasets.tables.table import Reading, Table, TableFormat, heading


@dataclass(frozen=True, kw_only=True)
class TableSource(Dataset):
    path: Path
    encoding: str | None
    delimiter: str | None
    header: bool | None
    skip_rows: Natural | None
    decimal: Literal[".", ","] | None

    def reading(
        self, usual: Iterable[str], chosen: Iterable[object], name_columns: int = 1
    ) -> Reading:
        """For `path`, given its usual headings and the columns that the user chose."""
        settled = TableFormat(self.delimiter, self.header, self.skip_rows, self.decimal)
        return Reading(
            _headings(usual, chosen), settled, encoding=self.encoding, name_columns=name_columns
        )

    def read(self, usual: Iterable[str], chosen: Iterable[object], name_columns: int = 1) -> Table:
        return read_table(self.path, self.reading(usual, chosen, name_columns))

    def read_other(
        self,
        key: str,
        usual: Iterable[str],
        chosen: Iterable[object],
        is_known: Callable[[str], bool],
    ) -> Table:
        """The table at `dataset.KEY`, which `dataset.KEY_format` describes."""
        settled, headings = getattr(self, f"{key}_format"), _headings(usual, chosen)
        reading = Reading(headings, settled, f"dataset.{key}_format", self.encoding, is_known)
        return read_table(getattr(self, key), reading)


def _headings(usual: Iterable[str], chosen: Iterable[object]) -> set[str]:
    named = [str(choice) for choice in chosen if choice is not None]
    return {*usual, *(heading(name) for name in named if not name.isdecimal())}
