"""`dataset=ratings`: the user's own table of users and items."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from embedlab.contracts.ratings import Ratings
from embedlab.datasets.headings import GENRES, TITLE
from embedlab.datasets.item_lists import are_item_lists, separator_of, table_of_lists
from embedlab.datasets.item_tables import ID_HEADINGS, ItemTable
from embedlab.datasets.rating_columns import HEADINGS
from embedlab.datasets.rating_tables import joined_parts, ratings_from_table
from embedlab.datasets.tables.ids import KnownIds
from embedlab.datasets.tables.read import parse_table
from embedlab.datasets.tables.source import Inputs, TableSource, files_of_parts
from embedlab.datasets.tables.table import Choice, Reading, Table, TableFormat
from embedlab.datasets.text_files import BINARY_TABLES, read_text
from embedlab.datasets.text_vectors import MOST_DENSE_WORDS, TextChoice, TextSettings
from embedlab.errors import UserError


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
        main = inputs["ratings"]
        sources = (isinstance(main, Path) and files_of_parts(main)) or {"train": main}
        sources |= {part: inputs[part] for part in ("val", "test") if part in inputs}
        has_columns = any(column is not None for column in structs.astuple(self.columns))
        tables, separator = {}, None
        for part, source in sources.items():
            if not isinstance(source, Path) or source.suffix.lower() in BINARY_TABLES:
                name = "ratings" if part == "train" else part
                tables[part] = self.read({name: source}, name, reading)
                continue
            text, are_lists = read_text(source, self.encoding), self.lists
            if are_lists is None and part == "train":
                are_lists = not has_columns and are_item_lists(text, reading)
            elif are_lists is None:  # its lines may be of one length, so it goes by its like
                are_lists = separator is not None and separator == separator_of(text, reading)
            if are_lists:
                separator = separator or separator_of(text, reading)
                tables[part] = table_of_lists(text, source.name, reading)
            else:
                tables[part] = _parse(text, source, reading)
        return joined_parts(tables) if len(tables) > 1 else tables["train"]


def _parse(text: str, path: Path, reading: Reading) -> Table:
    try:
        return parse_table(text, path.name, reading)
    except UserError as error:
        hint = "\nIf each line is a user and all their items, give dataset.lists=true."
        raise UserError(f"{error}{hint * (path.suffix.lower() != '.csv')}") from None
