"""From what the user typed to a wiki and its starting titles."""

import re
from collections.abc import Sequence
from urllib.parse import SplitResult, parse_qs, urlsplit

from embedlab.crawl import titles
from embedlab.crawl.conventions import LANGUAGES
from embedlab.errors import UserError

_WIKIPEDIA = re.compile(r"([a-z-]+)(?:\.m)?\.wikipedia\.org")
_ADDRESS = re.compile(rf"https?://|{_WIKIPEDIA.pattern}/", re.IGNORECASE)
_BEFORE_TITLE = re.compile(r"^.*?/index\.php(/|$)|^.*?/wiki(/|$)|^/")


def title_of(page: str) -> str:
    """The title that `page`, a title or an article's address, stands for."""
    written = page
    if address := _address(page):
        in_path = _BEFORE_TITLE.sub("", address.path)
        written = parse_qs(address.query).get("title", [in_path])[0]
    title = titles.tidy(written)
    if not title:
        raise UserError(f"{page!r} names no page. Give a title, or an address that holds one.")
    if not titles.is_possible(title):
        raise UserError(
            f"{page!r} cannot be a title: those have at most 255 bytes of UTF-8, "
            "and none of | < > [ ] { }\nGive each page as an argument of its own."
        )
    return title


def wikipedia_api(pages: Sequence[str], language: str | None) -> str:
    """The API of the one Wikipedia that `language` and the addresses among `pages` name."""
    named = {language} if language else set()
    for address in filter(None, map(_address, pages)):
        if not (host := _WIKIPEDIA.fullmatch(address.hostname or "")):
            raise UserError(
                f"{address.geturl()} is not on Wikipedia. Give its wiki's api.php with --api."
            )
        named.add(host[1])
    named.discard("www")  # which forwards to the English one
    if len(named) > 1:
        raise UserError(f"A crawl stays on one Wikipedia, not {' and '.join(sorted(named))}.")
    language = named.pop() if named else "en"
    if language not in LANGUAGES:
        raise UserError(
            f'The "See also" heading is known in {", ".join(LANGUAGES)}, but not in {language}.'
        )
    return f"https://{language}.wikipedia.org/w/api.php"


def _address(page: str) -> SplitResult | None:
    page = page.strip()
    if not _ADDRESS.match(page):
        return None
    try:
        return urlsplit(page if "://" in page else f"https://{page}")
    except ValueError as error:
        raise UserError(f"{page!r} is not a valid address: {error}") from None
