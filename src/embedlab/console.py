"""Notes and progress bars. They go to standard error, so that standard output holds results."""

import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """One line in which a name from a file cannot steer the terminal."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


log = logging.getLogger("embedlab")
log.addHandler(_Handler())
log.setLevel(log.level or logging.INFO)  # the caller may have chosen before this was imported
log.propagate = False


def spreadsheet_text(text: str) -> str:
    """For a CSV cell: a leading ' keeps a spreadsheet from taking the text for a formula."""
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{text}" if is_formula and not re.fullmatch(r"-\d+(\.\d+)?", text) else text


@contextmanager
def silenced() -> Iterator[None]:
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def count(number: int, noun: str) -> str:
    """'1 edge', '5,278 edges'."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def progress_bar(**options: Any) -> Any:
    """A tqdm bar that shows only on a terminal."""
    disable = None if log.isEnabledFor(logging.INFO) else True
    return _tqdm_of(os.getpid())(disable=disable, leave=False, **options)


@cache
def _tqdm_of(process: int) -> Any:
    """Forked workers would share tqdm's own lock, and one that is killed could keep it for ever."""
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())
    return tqdm
