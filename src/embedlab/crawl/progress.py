"""The answers that a crawl has had so far, kept in a file so that it can go on after a kill."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from embedlab.errors import UserError


class Progress:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # The lock lasts until the file is closed, which keeps a second crawl out.
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
            "CREATE TABLE IF NOT EXISTS facts (kind, key, value, PRIMARY KEY (kind, key)); COMMIT"
        )

    def recall(self, kind: str) -> dict[str, Any]:
        rows = self._database.execute("SELECT key, value FROM facts WHERE kind = ?", [kind])
        return {key: json.loads(value) for key, value in rows}

    def keep(self, kind: str, facts: Mapping[str, Any]) -> None:
        rows = [(kind, key, json.dumps(value)) for key, value in facts.items()]
        with self._database:
            self._database.executemany("REPLACE INTO facts VALUES (?, ?, ?)", rows)


@contextmanager
def resuming(path: Path, api: str, start: list[str], depth: int) -> Iterator[Progress]:
    """Open the progress of this crawl, and leave that of any other alone."""
    crawl = {"api": api, "start": sorted(start), "depth": depth}
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            progress = Progress(database)
            earlier = progress.recall("crawl")
            if earlier and earlier != crawl:
                raise UserError(
                    f"{path} holds an unfinished crawl of {', '.join(map(repr, earlier['start']))} "
                    f"to depth {earlier['depth']} on {earlier['api']}\n"
                    "Finish that one, choose another --out, or delete the file."
                )
            progress.keep("crawl", crawl)
            yield progress
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise UserError(f"Another crawl is using {path}. Choose another --out.") from None
        raise UserError(
            f"Could not keep the crawl's progress in {path}: {error}\n"
            "Choose another --out, or move that file away if it is damaged."
        ) from None
