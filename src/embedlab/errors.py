"""Mistakes that a user can put right."""

from collections.abc import Iterable


class UserError(Exception):
    """The command line prints this in a few lines, without a traceback."""


def suggest(word: str, choices: Iterable[str], most: int = 4) -> str:
    """A sentence, led by a space, that names the choices closest to `word`; empty if none is."""
    from rapidfuzz import fuzz, process

    def likeness(first: str, second: str, **options: object) -> float:
        """By spelling, and a little higher for a choice that holds the whole word."""
        holds = len(first) > 2 and first in second
        return max(fuzz.ratio(first, second), 80 + 20 * len(first) / len(second) if holds else 0)

    found = process.extract(
        word, list(choices), scorer=likeness, processor=str.casefold, limit=most, score_cutoff=65
    )
    close = [choice for choice, *_ in found]
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
