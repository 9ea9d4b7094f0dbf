"""A table that says what each item is called, and what it is like."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from embedlab.contracts.graph import densify
from embedlab.datasets.assemble import report
from embedlab.datasets.headings import GENRES, ITEM, TITLE, heading
from embedlab.datasets.tables.features import Column, encode, fit_columns, is_category
from embedlab.datasets.tables.ids import KnownIds, find_ids
from embedlab.datasets.tables.table import ENOUGH_ROWS, Choice, Table
from embedlab.datasets.text_vectors import TextSettings
from embedlab.errors import UserError
from embedlab.limits import require_memory

ID_HEADINGS = (*ITEM, "id")
NO_TEXT = TextSettings()
_GENRES_100K = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)
_FLAGS_100K = range(5, 24)  # after the id, the title, two dates and an address


@dataclass(frozen=True)
class ItemTable:
    """A row an item. `genres` are flags, and `others` is [rows, the other features]."""

    origin: str
    ids: pa.ChunkedArray
    titles: list[str]
    genres: list[list[str]]
    others: np.ndarray

    @classmethod
    def from_table(
        cls,
        table: Table,
        rated: KnownIds | None = None,
        item: Choice = None,
        text: TextSettings = NO_TEXT,
    ) -> "ItemTable":
        """Without `rated`, the ids are known to come first."""
        if _is_100k(table):
            return cls.from_100k(table)
        key = 0 if rated is None else _find_items(table, rated, item)
        title, genres = table.find("title", TITLE), table.find("genres", GENRES)
        if table.header is None:
            words = [c for c in table.spare(key) if _holds_words(table, c)]
            title = words[0] if words else None
            genres = next((c for c in words[1:] if _may_be_genres(table, c)), None)
        chosen = text.chosen(table, table.spare(key))  # the title may be among them
        columns = fit_columns(table, sorted({*table.spare(key, title, genres), *chosen}), text)
        text.require_used(column.kind for column in columns.values())
        used = enumerate(columns, 1)
        table.announce(item=key, title=title, genres=genres, **{f"feature {n}": c for n, c in used})

        cells = [""] * len(table) if genres is None else table.text(genres).to_pylist()
        tags = [[tag.strip() for tag in cell.split("|") if tag.strip()] for cell in cells]
        titles = table.text(key if title is None else title).to_pylist()
        others = densify(encode(table, {p: c for p, c in columns.items() if c.kind != "number"}))
        others = np.hstack([_standardized(table, columns), others])
        return cls(table.name, table.names(key, "item"), titles, tags, others)

    @classmethod
    def from_100k(cls, table: Table) -> "ItemTable":
        """MovieLens 100K's `u.item`, which has a column of flags for each genre."""
        if len(table.columns) != _FLAGS_100K.stop:
            raise UserError(f"{table.name} must have {_FLAGS_100K.stop} columns, as in ml-100k.")
        flags = np.stack([table.numbers(column, "genre flag") for column in _FLAGS_100K], 1)
        genres = np.array(_GENRES_100K.split())
        tags = [genres[row > 0].tolist() for row in flags]
        titles, nothing = table.text(1).to_pylist(), np.empty((len(table), 0))
        return cls(table.name, table.names(0, "item"), titles, tags, nothing)

    def describe(self, rows: np.ndarray, ids: list[str]) -> tuple[list[str], list[str], np.ndarray]:
        """Each item's title, the genres, and [items, features]. `rows` numbers our own ids."""
        titles = list(ids)
        seen: dict[int, tuple[str, list[str]]] = {}
        genres = sorted({tag for tags in self.genres for tag in tags})
        width = len(genres) + self.others.shape[1]
        require_memory(4 * len(ids) * width, f"{width:,} features for {len(ids):,} items")
        features = np.zeros((len(ids), width), np.float32)
        place = {genre: number for number, genre in enumerate(genres)}
        for row, title, tags in zip(rows.tolist(), self.titles, self.genres, strict=True):
            if seen.setdefault(row, (title, tags)) != (title, tags):
                raise UserError(f"{self.origin} describes the item '{ids[row]}' in two ways.")
            titles[row] = title or ids[row]
            features[row, [place[tag] for tag in tags]] = 1
        features[rows, len(genres) :] = self.others
        report(self.origin, len(rows) - len(seen), "repeated row", "merged")
        report(self.origin, len(ids) - len(seen), "rated item", "not listed, so without features")
        return titles, genres, features


def _standardized(table: Table, columns: dict[int, Column]) -> np.ndarray:
    """The numbers. A missing cell counts as the mean, or in a column of ones as 0."""
    numbers, gaps = [np.empty((len(table), 0), np.float32)], {}
    for place in (place for place, column in columns.items() if column.kind == "number"):
        cells = table.numbers_with_gaps(place, "feature")
        if (missing := np.isnan(cells)).any():
            gaps[place] = missing.sum()
        if (cells[~missing] == 1).all():
            cells = np.nan_to_num(cells)
        given = cells[~np.isnan(cells)]
        numbers.append(np.nan_to_num((cells - given.mean()) / (given.std() or 1))[:, None])
    report(table.name, sum(gaps.values()), "missing cell", f"filled, in {table.titles(gaps)}")
    return np.hstack(numbers, dtype=np.float32)


def _find_items(table: Table, rated: KnownIds, chosen: Choice) -> int:
    """`dataset.columns.item` is first of all about the ratings, so it need not fit this table."""
    if chosen is not None:
        if heading(str(chosen)) in table.headings:
            return table.headings.index(heading(str(chosen)))
        if str(chosen) == table.choice(0) and table.find("item", ID_HEADINGS) is None:
            return 0
    return find_ids(table, rated, ID_HEADINGS)


def _is_100k(table: Table) -> bool:
    if table.header is not None or len(table.columns) != _FLAGS_100K.stop:
        return False
    flags = (set(table.text(column).unique().to_pylist()) for column in _FLAGS_100K)
    return _holds_words(table, 1) and all(values <= {"0", "1"} for values in flags)


def _holds_words(table: Table, column: int) -> bool:
    is_address = table.mostly(column, lambda cell: "://" in cell)
    is_other = table.holds_numbers(column) or table.holds_dates(column) or is_address
    return bool(table.filled(column).any()) and not is_other


def _may_be_genres(table: Table, column: int) -> bool:
    has_lists = any("|" in cell for cell in table.text(column)[:1000].to_pylist())
    return has_lists or len(table) < ENOUGH_ROWS or is_category(table, column)
