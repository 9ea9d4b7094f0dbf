"""`dataset=ratings`: the user's own table of users and items."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from embedlab.contracts.ratings import Ratings
from embedlab.datasets.headings import GENRES, TITLE
from embedlab.datasets.item_tables import ID_HEADINGS, ItemTable
from embedlab.datasets.rating_columns import HEADINGS
from embedlab.datasets.rating_tables import ratings_from_table
from embedlab.datasets.tables.ids import KnownIds
from embedlab.datasets.tables.source import Inputs, TableSource
from embedlab.datasets.tables.table import Choice, TableFormat
from embedlab.datasets.text_vectors import MOST_DENSE_WORDS, TextChoice, TextSettings


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    user: Choice
    item: Choice
    rating: Choice
    time: Choice
    split: Choice


@dataclass(frozen=True, kw_only=True)
class OwnRatings(TableSource):
    kind = "ratings"
    tables = "ratings", "items"

    items: Path | None
    day_first: bool | None
    columns: Columns
    items_format: TableFormat
    text: TextChoice
    text_encoder: str | None

    def assemble(self, inputs: Inputs) -> Ratings:
        text = TextSettings(self.text, self.text_encoder, MOST_DENSE_WORDS)
        if "items" not in inputs:
            text.require_used([])

        def read_items(rated: KnownIds) -> ItemTable:
            usual, item = (*ID_HEADINGS, *TITLE, *GENRES), self.columns.item
            about = self.read_other(
                inputs, "items", usual, [item, *text.headings], rated.__contains__
            )
            return ItemTable.from_table(about, rated, item, text)

        chosen = structs.asdict(self.columns)
        table = self.read(inputs, "ratings", self.reading(HEADINGS, chosen.values()))
        items = read_items if "items" in inputs else None
        return ratings_from_table(table, items, self.day_first, **chosen)
