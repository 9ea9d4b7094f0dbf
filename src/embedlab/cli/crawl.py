"""Follow Wikipedia's "See also" links, and write them as Seealsology does:

embedlab crawl "Computer vision" "Deep learning" --depth 2 --out topic.tsv

If the crawl is interrupted, the same command resumes it.
"""

import argparse
from pathlib import Path

from embedlab.console import count, log
from embedlab.crawl import pace, start
from embedlab.crawl.conventions import LANGUAGES
from embedlab.errors import UserError

_GAIN = (
    f"It raises the pace from {pace.PER_MINUTE_WITHOUT_CONTACT} requests a minute "
    f"to {pace.PER_MINUTE_WITH_CONTACT}."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pages", nargs="+", metavar="PAGE", help="an article's title or address")
    add("--out", type=Path, required=True, metavar="FILE", help="the table to write")
    add("--depth", type=_positive, default=2, metavar="N", help="steps to follow (default: 2)")
    add(
        "--max-pages",
        type=_positive,
        default=5000,
        metavar="N",
        help="read at most this many pages (default: %(default)s)",
    )
    add("--language", choices=LANGUAGES, help="which Wikipedia (default: the address's, or en)")
    add("--api", metavar="URL", help="the api.php of another wiki, in place of Wikipedia")
    add("--contact", help=f"your e-mail or https:// address, for the wiki's operators. {_GAIN}")
    add("--force", action="store_true", help="replace FILE if it exists")


def run(options: argparse.Namespace) -> None:
    from embedlab.crawl.client import Client
    from embedlab.crawl.topic import crawl
    from embedlab.datasets.download import is_offline

    titles = [start.title_of(page) for page in options.pages]
    api = options.api
    if api is None:
        api = start.wikipedia_api(options.pages, options.language)
        if is_offline():
            raise UserError(f"EMBEDLAB_OFFLINE is set, and the crawl needs {api}")
    elif not api.lower().startswith(("http://", "https://")):
        raise UserError(f"--api takes an address that starts with https:// or http://, not {api!r}")
    if not pace.is_contact(options.contact):
        log.info(f"To crawl faster, give --contact your e-mail or https:// address. {_GAIN}")
    with Client(api, options.contact) as client:
        findings = crawl(
            client,
            titles,
            options.out,
            depth=options.depth,
            max_pages=options.max_pages,
            force=options.force,
        )
    links, pages = count(len(findings.depths), "link"), count(findings.pages_read, "page")
    print(f"Wrote {options.out}: {links} from {pages}")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)
