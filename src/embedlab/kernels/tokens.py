"""Cutting texts into tokens, in one pass over their bytes."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from embedlab.kernels.jit import ahead, helper, kernel

UNSEEN, SPACE, LETTER, ALONE, PUNCTUATION, APOSTROPHE = range(6)
# Scripts that are written without spaces. Each character is a token, and n-grams make the words.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR")
_CLASSES = np.full(0x110000, UNSEEN, np.uint8)  # by code point; filled in as characters turn up
_ASCII = bytes(range(128))
_PIECE = 2**19  # characters


class Tokens(NamedTuple):
    """Text `d` has the tokens `offsets[d]:offsets[d + 1]`. A token's key is a 63-bit hash."""

    keys: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    offsets: np.ndarray
    data: np.ndarray

    def spell_new(self, numbers: np.ndarray, known: int) -> list[str]:
        """The tokens that were first to get the numbers from `known` on."""
        lines = np.empty(len(self.data) + len(numbers), np.uint8)
        return lines[: _copy_new(self, numbers, known, lines)].tobytes().decode().split("\n")[:-1]


def in_pieces(texts: Sequence[str], punctuation: bool, most: int | None) -> Iterator[Tokens]:
    """Touching fresh memory costs more than scanning it, and each piece reuses the last one's."""
    size = 1 + len(texts) * _PIECE // max(sum(map(len, texts)), 1)
    starts = range(0, len(texts), size)
    return ahead(lambda at: tokenize(texts[at : at + size], punctuation, most), starts)


def tokenize(texts: Sequence[str], punctuation: bool, most: int | None = None) -> Tokens:
    """Lower-cased words, and the first `most` of each text. `<br />` is a space.

    A mark of punctuation is a token of its own if `punctuation`, else it only ends a word.
    """
    encoded = [text.encode() if text.isascii() else _normalize(text) for text in texts]
    ends = np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)) + 1)
    content = b" ".join([*encoded, b" " * 8]).lower()  # the spaces let the kernel look ahead
    _classify(b"".join([_ASCII, *filterfalse(bytes.isascii, encoded)]).decode())
    # Memory that is never written costs nothing, so there is room for a token at each byte.
    keys = np.empty(len(content), np.int64)
    starts, stops = np.empty((2, len(content)), np.int32 if len(content) < 2**31 else np.int64)
    offsets = np.zeros(len(encoded) + 1, np.int64)
    data = np.frombuffer(content, np.uint8)
    _scan(data, ends, _CLASSES, punctuation, most or len(content), keys, starts, stops, offsets)
    size = offsets[-1]
    return Tokens(keys[:size], starts[:size], stops[:size], offsets, data)


def _normalize(text: str) -> bytes:
    text = unicodedata.normalize("NFKC", text.replace("\u00b4", "'")).lower().replace("\u2019", "'")
    return text.encode(errors="replace")


def _classify(text: str) -> None:
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    for code in set(codes[_CLASSES[codes] == UNSEEN].tolist()):
        character = chr(code)
        category = unicodedata.category(character)
        if character == "'":
            kind = APOSTROPHE
        elif category[0] in "LMN" and not 0xFE00 <= code <= 0xFE0F:  # not an emoji's style
            kind = ALONE if unicodedata.name(character, "").startswith(_UNSPACED) else LETTER
        elif category == "So":  # emoji
            kind = ALONE
        else:
            kind = PUNCTUATION if category[0] in "PS" else SPACE
        _CLASSES[code] = kind


@kernel
def _copy_new(tokens: Tokens, numbers: np.ndarray, known: int, lines: np.ndarray) -> int:
    size = 0
    for token in range(len(numbers)):
        if numbers[token] == known:
            known += 1
            for place in range(tokens.starts[token], tokens.stops[token]):
                lines[size] = tokens.data[place]
                size += 1
            lines[size] = 10
            size += 1
    return size


@helper
def _character(data: np.ndarray, place: int, classes: np.ndarray) -> tuple[int, np.int64, int]:
    """The class, code point and length of the UTF-8 character at `place`."""
    code = np.int64(data[np.uint64(place)])
    length = 1
    if code >= 0x80:
        length = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
        code &= 0x7F >> length
        for following in range(1, length):
            code = code << 6 | data[place + following] & 0x3F
    return classes[np.uint64(code)], code, length


@helper
def _line_break(data: np.ndarray, place: int, end: int) -> int:
    """The length of the `<br>`, `<br/>` or `<br />` at `place`, or 0."""
    if data[place] != 60 or data[place + 1] != 98 or data[place + 2] != 114:
        return 0
    length = 3 + (data[place + 3] == 32)
    length += data[place + length] == 47
    return length + 1 if data[place + length] == 62 and place + length < end else 0


@kernel
def _scan(
    data: np.ndarray,
    ends: np.ndarray,
    classes: np.ndarray,
    punctuation: bool,
    most: int,
    keys: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    offsets: np.ndarray,
) -> None:
    size = place = 0
    for text in range(len(ends)):
        end, limit = ends[text], size + most
        while place < end and size < limit:
            kind, code, length = _character(data, place, classes)
            start, key = place, np.uint64(code)
            place += length
            if kind == LETTER:
                while True:
                    kind, code, length = _character(data, place, classes)
                    if kind != LETTER and (
                        kind != APOSTROPHE or _character(data, place + 1, classes)[0] != LETTER
                    ):
                        break
                    key = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
                    key += np.uint64(code)
                    place += length
            elif kind == SPACE:
                continue
            elif kind != ALONE:
                tag = _line_break(data, start, end)
                if tag or not punctuation:
                    place = start + max(tag, length)
                    continue
            keys[size], starts[size], stops[size] = key & np.uint64(2**63 - 1), start, place
            size += 1
        offsets[text + 1], place = size, end
