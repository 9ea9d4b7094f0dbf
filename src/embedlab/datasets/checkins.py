"""Gowalla and Yelp2018, in the split of Wang et al. 2019 as LightGCN publishes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from embedlab.console import silenced
from embedlab.contracts.data import Dataset
from embedlab.contracts.ratings import Ratings
from embedlab.datasets.download import Remote, github_url, readable_with
from embedlab.datasets.item_lists import table_of_lists
from embedlab.datasets.rating_tables import joined_parts, ratings_from_table
from embedlab.datasets.tables.table import Reading
from embedlab.datasets.text_files import read_text

_SOURCE = "kuandeng/LightGCN", "b067ec05f16a24e0e1efe63cd82385f0c469af20"
_USERS = {"gowalla": 29_858, "yelp2018": 31_668}


@dataclass(frozen=True)
class CheckIns(Dataset):
    kind = "ratings"

    name: Literal["gowalla", "yelp2018"]

    def load(self) -> Ratings:
        paths = {part: self._fetch(f"{self.name}/{part}.txt") for part in ("train", "test")}
        with silenced():  # how the files are read is no news here
            tables = {
                part: table_of_lists(read_text(path, "utf-8"), path.name, Reading(()))
                for part, path in paths.items()
            }
            return ratings_from_table(joined_parts(tables))

    def _fetch(self, file: str) -> Path:
        """Each file has a line for each user."""
        is_whole = readable_with(_count_lines, _USERS[self.name])
        return Remote(file, github_url(*_SOURCE, f"Data/{file}"), is_whole).fetch()


def _count_lines(path: Path) -> int:
    return len(path.read_bytes().strip().splitlines())
