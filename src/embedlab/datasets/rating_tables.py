"""From a table of users and items, and perhaps one about the items, to Ratings."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedlab.console import log
from embedlab.contracts.data import Partition
from embedlab.contracts.ratings import ITEMS, Context, Ratings
from embedlab.datasets.assemble import latest_of_each_pair, report
from embedlab.datasets.node_tables import SPLIT, Choice, split_parts
from embedlab.datasets.tables.names import number_names
from embedlab.datasets.tables.read import read_table
from embedlab.datasets.tables.table import Reading, Table
from embedlab.errors import UserError
from embedlab.limits import require_memory

USER = ("userid", "user", "customerid", "customer", "uid", "memberid", "visitorid", "source")
ITEM = ("itemid", "item", "movieid", "movie", "productid", "product", "bookid", "isbn", "target")
RATING = ("rating", "stars", "score", "rate", "bookrating")
TIME = ("timestamp", "time", "date", "datetime", "ts", "createdat")
TITLE = ("title", "name", "movietitle", "productname", "booktitle")
GENRES = ("genres", "genre", "categories", "category", "tags")

_EARLIEST_TIME = 1e8  # seconds; an unnamed column of such numbers holds times, not ratings


@dataclass(frozen=True)
class ItemTable:
    """A row an item. `genres` are flags, and `numbers` the other features."""

    origin: str
    ids: pa.ChunkedArray
    titles: list[str]
    genres: list[list[str]]
    numbers: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def from_table(cls, table: Table, item: Choice = None) -> "ItemTable":
        key = table.find("item", (*ITEM, "id"), None)
        key = table.find("item", (), item) if key is None and item else key
        key = key or 0
        title, genres = table.find("title", TITLE, None), table.find("genres", GENRES, None)
        texts = [c for c in table.spare(key, title, genres) if not table.holds_numbers(c)]
        if table.header is None:
            title, genres = (*texts, None, None)[:2]
        numeric = [c for c in table.spare(key, title, genres) if c not in texts]
        features = {f"feature {number}": c for number, c in enumerate(numeric, 1)}
        table.announce(item=key, title=title, genres=genres, **features)

        ids = table.names(key, "item")
        cells = [""] * len(table) if genres is None else table.text(genres).to_pylist()
        tags = [[tag.strip() for tag in cell.split("|") if tag.strip()] for cell in cells]
        titles = table.text(key if title is None else title).to_pylist()
        return cls(table.name, ids, titles, tags, [_standardized(table, c) for c in numeric])

    def describe(self, rows: np.ndarray, ids: list[str]) -> tuple[list[str], list[str], np.ndarray]:
        """Each item's title, the genres, and [items, features]. `rows` numbers our own ids."""
        titles = list(ids)
        seen: dict[int, tuple[str, list[str]]] = {}
        genres = sorted({tag for tags in self.genres for tag in tags})
        width = len(genres) + len(self.numbers)
        require_memory(4 * len(ids) * width, f"{width:,} features for {len(ids):,} items")
        features = np.zeros((len(ids), width), np.float32)
        place = {genre: number for number, genre in enumerate(genres)}
        for row, title, tags in zip(rows.tolist(), self.titles, self.genres, strict=True):
            if seen.setdefault(row, (title, tags)) != (title, tags):
                raise UserError(f"{self.origin} describes the item '{ids[row]}' in two ways.")
            titles[row] = title or ids[row]
            features[row, [place[tag] for tag in tags]] = 1
        for column, values in enumerate(self.numbers, len(genres)):
            features[rows, column] = values
        report(self.origin, len(rows) - len(seen), "repeated row", "merged")
        report(self.origin, len(ids) - len(seen), "rated item", "not listed, so without features")
        return distinct_titles(titles, ids), genres, features


def distinct_titles(titles: list[str], ids: list[str]) -> list[str]:
    uses = Counter(titles)
    return [t if uses[t] == 1 else f"{t} [{i}]" for t, i in zip(titles, ids, strict=True)]


def _standardized(table: Table, column: int) -> np.ndarray:
    """An empty cell gets the mean."""
    filled = np.flatnonzero(pc.not_equal(table.text(column), ""))
    report(table.name, len(table) - len(filled), "empty cell", f"in {table.title(column)}")
    values, result = table.take(filled).numbers(column, "feature"), np.zeros(len(table))
    result[filled] = (values - values.mean()) / (values.std() or 1)
    return result


def _times(table: Table, column: int) -> np.ndarray:
    """Numbers as they are, and ISO dates in seconds."""
    if table.holds_numbers(column):
        return table.numbers(column, "time")
    cells = table.text(column)
    zoned = pc.match_substring_regex(cells, r":\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)$")
    try:
        stamps = cells.cast(pa.timestamp("us", "UTC" if pc.any(zoned).as_py() else None))
    except pa.ArrowInvalid as error:
        raise UserError(
            f"{table.name}: {table.title(column)} must hold numbers, or dates such as 2024-02-01 "
            f"({error}). To ignore it, give dataset.columns.time=none."
        ) from None
    return stamps.cast(pa.int64()).to_numpy() / 1e6


def ratings_from_table(table: Table, items: ItemTable | None = None, **chosen: Choice) -> Ratings:
    usual = {"user": USER, "item": ITEM, "rating": RATING, "time": TIME, "split": SPLIT}
    found = {role: table.find(role, names, chosen.get(role)) for role, names in usual.items()}
    spare = table.spare(*found.values())
    for role in ("user", "item"):
        if found[role] is None and not spare:
            raise UserError(
                f"{table.name} needs a user and an item column. "
                "Choose them with dataset.columns.user and dataset.columns.item."
            )
        found[role] = spare.pop(0) if found[role] is None else found[role]
    for column in spare if table.header is None else ():
        if table.holds_numbers(column):
            is_time = table.take(np.arange(1)).numbers(column, "number")[0] >= _EARLIEST_TIME
            role = "time" if is_time or found["rating"] is not None else "rating"
            found[role] = column if found[role] is chosen.get(role) is None else found[role]
    table.announce(**found)

    def read(role: str, convert: Callable[[Table, int], np.ndarray]) -> np.ndarray | None:
        return None if (column := found[role]) is None else convert(table, column)

    users, (user,) = number_names([table.names(found["user"] or 0, "user")])
    listed = [] if items is None else [items.ids]
    names, (item, *rows) = number_names([table.names(found["item"] or 0, "item"), *listed])
    rating = read("rating", lambda table, column: table.numbers(column, "rating").astype("f"))
    time, parts = read("time", _times), read("split", split_parts)
    keep = latest_of_each_pair(user, item, len(names), time, table.name)

    ids, genres, features = names.to_pylist(), list[str](), {}
    titles = ids
    if items is not None:
        if not np.isin(rows[0], item).any():
            raise UserError(f"{items.origin} names none of the items in {table.name}.")
        titles, genres, x = items.describe(rows[0], ids)
        features = {ITEMS: x} if x.shape[1] else {}
    partition = None
    if parts is not None:
        partition = Partition(*(np.flatnonzero(parts[keep] == part) for part in range(3)))
        if unused := int((parts[keep] < 0).sum()):
            log.warning(f"{table.name}: {unused:,} rows have no split, and are not trained on")
    return Ratings(
        users.to_pylist(),
        ids,
        titles,
        user[keep],
        item[keep],
        None if rating is None else rating[keep],
        None if time is None else time[keep],
        Context([len(users), len(ids)], features),
        genres,
        partition,
    )


def read_pairs(path: Path, encoding: str | None) -> list[tuple[str, str]]:
    """The users and items of a table, in its order."""
    table = read_table(path, Reading((*USER, *ITEM, *TITLE), encoding=encoding))
    if len(table.columns) < 2:
        raise UserError(f"{table.name} needs a user and an item column.")
    user = table.find("user", USER, None) or 0
    item = table.find("item", (*ITEM, *TITLE), None)
    columns = (
        table.names(user, "user"),
        table.names(table.spare(user)[0] if item is None else item, "item"),
    )
    return list(zip(*(column.to_pylist() for column in columns), strict=True))
