"""Which of a table's columns are the user, the item, the rating, the time and the split."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from embedlab.console import count, log
from embedlab.datasets import headings
from embedlab.datasets.assemble import report
from embedlab.datasets.headings import COUNT, ITEM, RATING, SPLIT, TIME, TITLE, USER, spellings
from embedlab.datasets.node_tables import holds_a_split
from embedlab.datasets.tables.names import text_column
from embedlab.datasets.tables.table import ENOUGH_ROWS, Choice, Table
from embedlab.datasets.tables.times import holds_times
from embedlab.errors import UserError

_KINDS = {"user": headings.USER_KINDS, "item": headings.ITEM_KINDS}
HEADINGS = (*USER, *ITEM, *RATING, *TIME, *COUNT, *spellings(*_KINDS["user"], *_KINDS["item"]))
_TOTALS = ("total", "grandtotal", "sum", "all", "average", "mean")
_MOST_UNNAMED = 6  # with more columns, a guess by position leaves too much unused
_FEWEST_ITEMS, _HIGHEST_RATING = 4, 100  # of a table that has a column an item


class RatingColumns(NamedTuple):
    user: int
    item: int
    rating: int | None
    time: int | None
    split: int | None


def find_named(table: Table, role: str, chosen: Choice = None) -> int | None:
    """The user or item column, if it is chosen or a heading settles it."""
    column = table.find(role, USER if role == "user" else ITEM, chosen)
    if column is not None or chosen is not None:
        return column
    kinds = {table.find(role, spellings(kind)) for kind in _KINDS[role]} - {None}
    return kinds.pop() if len(kinds) == 1 and kinds <= set(table.spare()[:2]) else None


def find_rating_columns(table: Table, chosen: Mapping[str, Choice]) -> RatingColumns:
    usual = {"rating": RATING, "time": TIME, "split": SPLIT}
    found = {role: table.find(role, names, chosen.get(role)) for role, names in usual.items()}
    last = len(table.columns) - 1
    if table.header is found["split"] is chosen.get("split") is None and last > 1:
        found["split"] = last if holds_a_split(table, last) else None
    user, item = (find_named(table, role, chosen.get(role)) for role in ("user", "item"))
    if found["rating"] is chosen.get("rating") is None:
        counts = table.find("rating", COUNT)
        if counts is not None and table.holds_numbers(counts) and table.filled(counts).all():
            found["rating"] = counts

    spare = table.spare(user, item, *found.values())
    missing = [user, item].count(None)
    if table.header is None:
        is_counted = len(table) >= ENOUGH_ROWS and len(spare) > 2 and table.counts_rows(0)
        settled = len(spare) >= missing and (
            not missing or (len(table.columns) <= _MOST_UNNAMED and not is_counted)
        )
    else:  # of two unknown headings, either may be the user's
        if missing == 1 and len(spare) > 1:
            spare = [c for c in spare if table.headings[c] != "id" or not table.counts_rows(c)]
        settled = not missing or missing == len(spare) == 1
    if not settled or (user is not None and user == item):
        may_be_wide = table.header is not None and len(spare) >= _FEWEST_ITEMS
        raise UserError(
            f"{table.name} needs a user and an item column, and has: {table.titles()}. "
            "Choose them with dataset.columns.user and dataset.columns.item."
            + " If each column is an item, give dataset.columns.user alone."
            * may_be_wide
        )
    user, item = (spare.pop(0) if column is None else column for column in (user, item))

    for column in spare if table.header is None else ():
        if (is_time := holds_times(table, column)) or table.holds_numbers(column):
            role = "time" if is_time or found["rating"] is not None else "rating"
            found[role] = column if found[role] is chosen.get(role) is None else found[role]
    return RatingColumns(user, item, **found)


def unpivot(table: Table, chosen: Mapping[str, Choice]) -> Table | None:
    """User, item and rating from a table with a row a user and a column an item, or the reverse.

    None if the table is not of that kind.
    """
    given = {role for role, choice in chosen.items() if choice is not None}
    if table.header is None or not (given <= {"user"} or given <= {"item"}):
        return None
    named = {role: find_named(table, role, chosen.get(role)) for role in given or ("user", "item")}
    key = table.spare()[0] if table.spare()[0] in named.values() else 0
    role = next((role for role, column in named.items() if column == key), None)
    columns = table.spare(key)
    is_long = any(table.find("", names) in columns for names in (USER, ITEM, RATING))
    if is_long or role is None or len(columns) < _FEWEST_ITEMS or table.distinct(key) < len(table):
        return None
    if not all(table.holds_numbers(c) or not table.filled(c).any() for c in columns):
        return None
    titles = table.header
    table, columns = _without_totals(table, key, columns)
    values = np.stack([table.numbers_with_gaps(column, "rating") for column in columns], 1)
    if not given and (np.abs(values) > _HIGHEST_RATING).any():
        return None

    has_gaps = np.isnan(values).any()
    rows, places = np.nonzero(~np.isnan(values) if has_gaps else values)
    if not len(rows):
        raise UserError(f"{table.name} has no ratings.")
    other = "item" if role == "user" else "user"
    log.info(
        f"{table.name}: a row for each {role}, and {count(len(columns), other)} as columns. "
        f"{'An empty cell' if has_gaps else '0'} is no rating"
    )
    across = text_column([titles[column] for column in columns])
    cells = [table.text(key).take(rows), across.take(places)]
    cells.append(pa.chunked_array([values[rows, places]]))
    header = [role, other, "rating"]
    return Table(table.name, header, cells, lambda row: table.locate(rows[row]), table.reading)


def _without_totals(table: Table, key: int, columns: list[int]) -> tuple[Table, list[int]]:
    """Pivot tables end in a row and a column of sums."""
    if len(table) > 1 and headings.heading(str(table.columns[key][-1])) in _TOTALS:
        report(table.name, 1, "row", "of totals left out")
        table = table.take(np.arange(len(table) - 1))
    if table.headings[columns[-1]] in _TOTALS:
        report(table.name, 1, "column", "of totals left out")
        columns = columns[:-1]
    return table, columns


def find_pair_columns(table: Table) -> tuple[int, int]:
    """For a query, where a wrong guess shows as an unknown name."""
    user, item = find_named(table, "user"), find_named(table, "item")
    item = table.find("item", TITLE) if item is None else item
    spare = table.spare(user, item)
    if [user, item].count(None) > len(spare):
        raise UserError(f"{table.name} needs a user and an item column.")
    user, item = (spare.pop(0) if column is None else column for column in (user, item))
    return user, item
