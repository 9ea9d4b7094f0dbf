"""Matching a name as people type it: "the matrix" for "Matrix, The (1999)"."""

import math
import re
import unicodedata
from collections.abc import Sequence

_ACCENTS = re.compile(r"[\u0300-\u036f]|['\u2019]")  # and apostrophes, which people leave out too
_WORD = re.compile(r"[^\W_]+[+#]*")  # C++ is not C#
_BRACKETS = re.compile(r"\([^()]*\)")
_INSIDE_A_WORD = re.compile(r"(?<=\w)[^\w\s():+#](?=\w)")  # as in Spider-Man and E.T.
_LEAST_PART = 3  # letters that may stand for a longer word
_ARTICLES = {"the", "a", "an"}


def loose_matches(typed: str, names: Sequence[str]) -> list[int]:
    """The positions of the names that fit equally well, and better than all others.

    A name must have every typed word, or a word that starts so.
    Case, accents, punctuation and word order do not count.
    """
    wanted = _words(typed)
    if not any(map(str.isalpha, typed)):  # a number is an id, and means only itself
        return []
    misfits = [
        min(_misfit(wanted, spelling) for spelling in {name, _INSIDE_A_WORD.sub("", name)})
        for name in names
    ]
    least = min(misfits, default=math.inf)
    return [row for row, misfit in enumerate(misfits) if misfit == least < math.inf]


def _misfit(wanted: set[str], name: str) -> float:
    """What was left out: nothing, brackets, an article, a subtitle, words, or words' endings."""
    words = _words(name)
    parts = wanted - words
    if not all(_is_start_of(part, words) for part in parts):
        return math.inf
    title = _BRACKETS.sub(" ", name)
    fits = [
        wanted >= words,
        wanted >= _words(title),
        wanted >= _words(title) - _ARTICLES,
        wanted >= _words(title.partition(":")[0]) - _ARTICLES,
        not parts,
        True,
    ]
    return fits.index(True)


def _is_start_of(part: str, words: set[str]) -> bool:
    is_long_enough = len(part) >= _LEAST_PART and part.isalpha()
    return is_long_enough and any(word.startswith(part) for word in words)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())))
