"""Page titles, as people and pages write them."""

import html
import re
import unicodedata
from urllib.parse import unquote

# `|` and U+001F would also split one title into two in a request.
_FORBIDDEN = re.compile(r"[<>\[\]{}|\x00-\x1f\x7f\ud800-\udfff\ufffd]")
_MOST_BYTES = 255


def tidy(written: str) -> str:
    """The title without escapes or a section anchor. The wiki settles case and namespace."""
    # html.unescape alone would also decode the "&reg" of "A&regional".
    text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), unquote(written))
    text = text.partition("#")[0].replace("_", " ")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def is_possible(title: str) -> bool:
    return bool(title) and not _FORBIDDEN.search(title) and len(title.encode()) <= _MOST_BYTES
