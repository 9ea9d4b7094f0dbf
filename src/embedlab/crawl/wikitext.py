"""Finding the links of a page's "See also" section."""

from collections.abc import Iterator

import mwparserfromhell
from mwparserfromhell.nodes import Comment, Heading, Tag, Template, Wikilink
from mwparserfromhell.wikicode import Wikicode

from embedlab.crawl import conventions, titles

_ASIDE_TAGS = {"ref", "references", "includeonly"}


def see_also(wikitext: str) -> list[str]:
    """The linked titles, once each and in the page's order. Any namespace may be among them."""
    # One unbalanced '' would otherwise hide every heading after it.
    page = mwparserfromhell.parse(wikitext, skip_style_tags=True)
    sections = [(0, False)]  # the open ones, outermost first: level, and whether it is wanted
    links = []
    for item in _headings_and_links(page):
        if isinstance(item, Heading):
            sections = [section for section in sections if section[0] < item.level]
            sections.append((item.level, _is_wanted(item, inside_wanted=sections[-1][1])))
        elif sections[-1][1]:
            links.append(titles.tidy(item))
    return list(filter(titles.is_possible, dict.fromkeys(links)))


def _is_wanted(heading: Heading, inside_wanted: bool) -> bool:
    name = _name(heading.title)
    if conventions.SEE_ALSO_HEADING.fullmatch(name):
        return True
    return inside_wanted and not conventions.SOURCES_HEADING.fullmatch(name)


def _headings_and_links(code: Wikicode) -> Iterator[Heading | str]:
    for node in code.nodes:
        if isinstance(node, Heading):
            yield node
        elif isinstance(node, Wikilink):  # not entered: only an image's caption holds links
            yield _target(node.title)
        elif isinstance(node, Tag) and _name(node.tag) not in _ASIDE_TAGS:
            yield from _headings_and_links(node.contents)
        elif isinstance(node, Template):
            yield from _in_template(node)


def _in_template(template: Template) -> Iterator[Heading | str]:
    name = _name(template.name).removeprefix("template:")
    if conventions.ASIDE_TEMPLATE.fullmatch(name):
        return
    arguments = {_name(argument.name): argument.value for argument in template.params}
    if conventions.ONE_LINK_TEMPLATE.fullmatch(name):
        # French {{Lien}} gives the local title as fr= when it differs from the foreign one.
        given = (_target(arguments[key]) for key in ("fr", "1", "trad") if key in arguments)
        yield next(filter(str.strip, given), "")
    elif conventions.MANY_LINKS_TEMPLATE.fullmatch(name):
        yield from (_target(value) for key, value in arguments.items() if key.isdigit())
    else:  # columns and other wrappers
        for value in arguments.values():
            yield from _headings_and_links(value)


def _name(code: Wikicode) -> str:
    return " ".join(code.strip_code().replace("_", " ").lower().split()).strip("': ")


def _target(code: Wikicode) -> str:
    written = "".join(str(node) for node in code.nodes if not isinstance(node, Comment))
    return written.partition("{{!}}")[0]
