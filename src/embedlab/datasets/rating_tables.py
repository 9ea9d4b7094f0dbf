"""From a table of users and items, and perhaps one about the items, to Ratings."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from embedlab.console import log
from embedlab.contracts.data import Partition
from embedlab.contracts.ratings import ITEMS, Context, Ratings
from embedlab.datasets.assemble import latest_of_each_pair
from embedlab.datasets.headings import SPLIT, names_a_count
from embedlab.datasets.item_tables import ItemTable
from embedlab.datasets.node_tables import split_parts
from embedlab.datasets.rating_columns import RatingColumns, find_rating_columns, unpivot
from embedlab.datasets.tables.ids import KnownIds
from embedlab.datasets.tables.names import number_names, report_lookalikes, text_column
from embedlab.datasets.tables.table import Choice, Table
from embedlab.datasets.tables.times import read_times
from embedlab.errors import UserError


def ratings_from_table(
    table: Table,
    read_items: Callable[[KnownIds], ItemTable] | None = None,
    day_first: bool | None = None,
    **chosen: Choice,
) -> Ratings:
    if (long := unpivot(table, chosen)) is not None:
        table, chosen = long, {}
    columns = find_rating_columns(table, chosen)
    table.announce(**columns._asdict())

    users, (user,) = number_names([table.names(columns.user, "user")])
    names, (item,) = number_names([table.names(columns.item, "item")])
    titles, genres, features = None, list[str](), {}
    if read_items is not None:
        items = read_items(KnownIds("item", table.name, names))
        names, (rated, rows) = number_names([pa.chunked_array([names]), items.ids])
        if not np.isin(rows, rated).any():
            raise UserError(f"{items.origin} names none of the items in {table.name}.")
        item = rated[item]
        titles, genres, x = items.describe(rows, names.to_pylist())
        features = {ITEMS: x} if x.shape[1] else {}
    report_lookalikes(table.name, users, "user")
    report_lookalikes(table.name, names, "item")

    rating = None if columns.rating is None else table.numbers(columns.rating, "rating").astype("f")
    try:
        time = None if columns.time is None else read_times(table, columns.time, day_first)
    except UserError as error:
        if chosen.get("time") is not None or _order_matters(columns, user, item):
            raise UserError(f"{error} To ignore times, give dataset.columns.time=none.") from None
        log.warning(f"{error} Until then, times are not used.")
        time = None
    keep = latest_of_each_pair(user, item, len(names), time, table.name)

    partition = None
    if columns.split is not None:
        parts = split_parts(table, columns.split)[keep]
        partition = Partition(*(np.flatnonzero(parts == part) for part in range(3)))
        if unused := int((parts < 0).sum()):
            log.warning(f"{table.name}: {unused:,} rows have no split, and are not trained on")
    ids = names.to_pylist()
    return Ratings(
        users.to_pylist(),
        ids,
        ids if titles is None else distinct_titles(titles, ids),
        user[keep],
        item[keep],
        None if rating is None else rating[keep],
        None if time is None else time[keep],
        Context([len(users), len(ids)], features),
        genres,
        partition,
        implicit=columns.rating is not None and names_a_count(table.title(columns.rating)),
    )


def joined_parts(tables: dict[str, Table]) -> Table:
    """One table with a split column, from those of "train", "val" and "test"."""
    first, *others = tables.values()
    for other in others:
        if len(other.columns) != len(first.columns) or other.headings != first.headings:
            raise UserError(
                f"{other.name} must have the columns of {first.name}: {first.titles()}. "
                f"It has: {other.titles()}."
            )
    if first.find("split", SPLIT) is not None:
        raise UserError(f"{first.name} has a split column, so {others[0].name} would undo it.")
    sizes, parts = [len(table) for table in tables.values()], list(tables.values())
    columns = [
        _joined([table.columns[column] for table in parts]) for column in range(len(first.columns))
    ]
    splits = text_column(list(tables)).take(np.repeat(np.arange(len(sizes)), sizes))

    def locate(row: int) -> str:
        part = int(np.searchsorted(np.cumsum(sizes), row, side="right"))
        return f"{parts[part].locate(row - sum(sizes[:part]))} of {parts[part].name}"

    name = " and ".join(table.name for table in parts)
    header = first.header and [*first.header, "split"]
    return replace(first, name=name, header=header, columns=[*columns, splits], locate=locate)


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks])


def _order_matters(columns: RatingColumns, user: np.ndarray, item: np.ndarray) -> bool:
    """Of a repeated pair the latest row is kept, with its rating and its part of the split."""
    if columns.rating is None and columns.split is None:
        return False
    return len(np.unique(user.astype(np.int64) << 32 | item)) < len(user)


def distinct_titles(titles: list[str], ids: list[str]) -> list[str]:
    uses = Counter(titles)
    return [t if uses[t] == 1 else f"{t} [{i}]" for t, i in zip(titles, ids, strict=True)]
