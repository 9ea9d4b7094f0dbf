"""The breadth-first search along "See also" links."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from embedlab.console import progress_bar
from embedlab.crawl import pages
from embedlab.crawl.client import Client, batches
from embedlab.crawl.conventions import LIST_TITLE
from embedlab.crawl.progress import Progress


@dataclass
class Findings:
    depths: dict[tuple[str, str], int] = field(default_factory=dict)  # by source and target
    pages_read: int = 0
    is_complete: bool = True

    def add(self, source: str, target: str, depth: int) -> None:
        source, target = source.lower(), target.lower()
        if source != target:
            self.depths.setdefault((source, target), depth)


def search(
    client: Client, progress: Progress, start: list[str], depth: int, max_pages: int
) -> Findings:
    """A resumed search replays the kept answers, so it finds what an unbroken one would."""

    def ask[Answer](
        question: Callable[[Client, list[str]], Mapping[str, Answer]],
        kind: str,
        titles: Iterable[str],
    ) -> dict[str, Answer]:
        known: dict[str, Any] = progress.recall(kind)
        unknown = [title for title in dict.fromkeys(titles) if title not in known]
        with progress_bar(total=len(unknown), unit="page", desc=f"depth {level}, {kind}") as bar:
            for batch in batches(unknown):
                answers = question(client, batch)
                progress.keep(kind, answers)
                known.update(answers)
                bar.update(len(batch))
        return known

    findings = Findings()
    frontier, seen = start, set(start)
    for level in range(1, depth + 1):
        sources = frontier[: max_pages - findings.pages_read]
        findings.pages_read += len(sources)
        findings.is_complete = len(sources) == len(frontier)
        links = ask(pages.links, "links", sources)
        articles = ask(pages.articles, "targets", (link for s in sources for link in links[s]))
        frontier = []
        for source in sources:
            for target in map(articles.get, links[source]):
                if target is None or LIST_TITLE.match(target.lower()):
                    continue
                findings.add(source, target, level)
                if target not in seen:
                    seen.add(target)
                    frontier.append(target)
        if not frontier or not findings.is_complete:
            break
    return findings
