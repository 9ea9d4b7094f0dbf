"""Matching a name as people type it: "the matrix" for "Matrix, The (1999)"."""

import re
import unicodedata
from collections.abc import Sequence

_ACCENTS = re.compile(r"[\u0300-\u036f]|['\u2019]")  # and apostrophes, which people leave out too
_WORD = re.compile(r"[^\W_]+[+#]*")  # C++ is not C#
_BRACKETS = re.compile(r"\([^()]*\)")
_ARTICLES = {"the", "a", "an"}


def loose_matches(typed: str, names: Sequence[str]) -> list[int]:
    """The positions of the names that fit equally well, and better than all others.

    A name must have every typed word. Case, accents, punctuation and word order do not count.
    """
    wanted = _words(typed)
    if not any(map(str.isalpha, typed)):  # a number is an id, and means only itself
        return []
    misfits = {
        row: _misfit(wanted, name) for row, name in enumerate(names) if wanted <= _words(name)
    }
    least = min(misfits.values(), default=0)
    return [row for row, misfit in misfits.items() if misfit == least]


def _misfit(wanted: set[str], name: str) -> int:
    """How much of the name was left out: nothing, brackets, an article, a subtitle, or more."""
    title = _BRACKETS.sub(" ", name)
    fits = [
        wanted >= _words(name),
        wanted >= _words(title),
        wanted >= _words(title) - _ARTICLES,
        wanted >= _words(title.partition(":")[0]) - _ARTICLES,
        True,
    ]
    return fits.index(True)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())))
