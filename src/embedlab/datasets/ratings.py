"""`dataset=ratings`: the user's own table of users and items."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from embedlab.contracts.ratings import Ratings
from embedlab.datasets import rating_tables as tables
from embedlab.datasets.node_tables import Choice
from embedlab.datasets.tables.source import TableSource
from embedlab.datasets.tables.table import TableFormat


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    user: Choice
    item: Choice
    rating: Choice
    time: Choice
    split: Choice


@dataclass(frozen=True, kw_only=True)
class OwnRatings(TableSource):
    kind = "ratings"

    items: Path | None
    columns: Columns
    items_format: TableFormat

    def load(self) -> Ratings:
        chosen = structs.asdict(self.columns)
        table = self.read(
            (*tables.USER, *tables.ITEM, *tables.RATING, *tables.TIME), chosen.values()
        )
        items = None
        if self.items:
            usual = "id", *tables.ITEM, *tables.TITLE, *tables.GENRES
            about = self.read_other("items", usual, [self.columns.item], table.holds)
            items = tables.ItemTable.from_table(about, self.columns.item)
        return tables.ratings_from_table(table, items, **chosen)
