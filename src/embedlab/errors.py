"""Mistakes that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """The command line prints this in a few lines, without a traceback."""


def suggest(word: str, choices: Iterable[str], most: int = 4) -> str:
    """A sentence, led by a space, that names the choices closest to `word`; empty if none is."""
    close = get_close_matches(word, choices, n=most)
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
