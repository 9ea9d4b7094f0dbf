"""`dataset=ratings`: the user's own table of users and items."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from embedlab.contracts.ratings import Ratings
from embedlab.datasets.headings import GENRES, TITLE
from embedlab.datasets.item_lists import are_item_lists, table_of_lists
from embedlab.datasets.item_tables import ID_HEADINGS, ItemTable
from embedlab.datasets.rating_columns import HEADINGS
from embedlab.datasets.rating_tables import joined_parts, ratings_from_table
from embedlab.datasets.tables.ids import KnownIds
from embedlab.datasets.tables.read import parse_table
from embedlab.datasets.tables.source import Inputs, TableSource
from embedlab.datasets.tables.table import Choice, Reading, Table, TableFormat
from embedlab.datasets.text_files import BINARY_TABLES, read_text
from embedlab.datasets.text_vectors import MOST_DENSE_WORDS, TextChoice, TextSettings

_FILES_OF_PARTS = {"train": "train", "val": "val", "valid": "val", "dev": "val", "test": "test"}


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    user: Choice
    item: Choice
    rating: Choice
    time: Choice
    split: Choice


@dataclass(frozen=True, kw_only=True)
class OwnRatings(TableSource):
    kind = "ratings"
    tables = "ratings", "items", "val", "test"

    lists: bool | None
    val: Path | None
    test: Path | None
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
        table = self._read_parts(inputs, self.reading(HEADINGS, chosen.values()))
        items = read_items if "items" in inputs else None
        return ratings_from_table(table, items, self.day_first, **chosen)

    def _read_parts(self, inputs: Inputs, reading: Reading) -> Table:
        sources = {"train": inputs["ratings"]}
        if isinstance(folder := inputs["ratings"], Path) and (folder / "train.txt").is_file():
            files = {part: folder / f"{name}.txt" for name, part in _FILES_OF_PARTS.items()}
            sources = {part: path for part, path in files.items() if path.is_file()}
        sources |= {part: inputs[part] for part in ("val", "test") if part in inputs}
        tables, are_lists = {}, self.lists
        if are_lists is None and any(c is not None for c in structs.astuple(self.columns)):
            are_lists = False
        for part, source in sources.items():
            if not isinstance(source, Path) or source.suffix.lower() in BINARY_TABLES:
                name = "ratings" if part == "train" else part
                tables[part] = self.read({name: source}, name, reading)
                continue
            text = read_text(source, self.encoding)
            are_lists = are_item_lists(text, reading) if are_lists is None else are_lists
            tables[part] = (table_of_lists if are_lists else parse_table)(
                text, source.name, reading
            )
        return joined_parts(tables) if len(tables) > 1 else tables["train"]
