import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from embedlab.cli.main import main
from embedlab.crawl.client import Client
from embedlab.crawl.progress import resuming
from support import ROOT, edges_of, load_dataset

OUT, PROGRESS = Path("topic.tsv"), Path("topic.tsv.progress")
CONTACT = "--contact", "me@example.org"
TREE = {"A": ["B", "C"], "B": ["D", "A"], "C": ["D"], "D": ["E"]}
TABLE = "source\ttarget\tdepth\na\tb\t1\na\tc\t1\nb\td\t2\nb\ta\t2\nc\td\t2\n"


@pytest.fixture(autouse=True)
def tree(wiki):
    wiki.link(TREE)


def rows():
    return [line.split("\t") for line in OUT.read_text("utf-8").splitlines()[1:]]


def test_writes_seealsologys_format(wiki, crawl, capsys):
    assert crawl("A") == 0
    assert OUT.read_bytes() == TABLE.encode()
    assert capsys.readouterr().out == "Wrote topic.tsv: 5 links from 3 pages\n"
    assert wiki.titles_read() == ["A", "B", "C"]
    assert list(Path().iterdir()) == [OUT]


def test_every_starting_page_has_depth_one(crawl):
    assert crawl("a", "http://127.0.0.1/wiki/D", "A", "--depth", "9") == 0
    assert [source for source, _, depth in rows() if depth == "1"] == ["a", "a", "d"]
    assert len(rows()) == 6


def test_resolves_redirects_and_keeps_only_articles(wiki, crawl):
    wiki.link({"A": ["old", "B", "Self", "Circle", "Category:X", "List of X", "Star Wars: X"]})
    wiki.texts["A"] += "[[Unwritten]] [[Xs]]"
    wiki.redirects = {"Old": "Older", "Older": "B", "Self": "A", "Circle": "Circle"}
    wiki.redirects["Xs"] = "List of X"
    assert crawl("Self", "--depth", "1") == 0
    assert rows() == [["a", "b", "1"], ["a", "star wars: x", "1"]]


def test_leaves_out_disambiguation_pages(wiki, crawl, capsys):
    wiki.link({"A": ["Mercury", "Hg", "C"], "Mercury": ["E"]})
    wiki.redirects, wiki.ambiguous = {"Hg": "Mercury"}, {"Mercury"}
    assert crawl("Mercury") == 1
    assert "Disambiguation pages" in capsys.readouterr().err
    assert crawl("A") == 0
    assert rows() == [["a", "c", "1"], ["c", "d", "2"]]


@pytest.mark.parametrize(
    ("contact", "gaps"),
    [
        ("me@example.org", [0.3, 1 + 0.3, 1.5 + 5, 0.3]),
        ("Me, https://example.org/me", [0.3, 1 + 0.3, 1.5 + 5, 0.3]),
        ("Me", [6, 1 + 6, 1.5 + 6, 6]),
        ("", [6, 1 + 6, 1.5 + 6, 6]),
    ],
)
def test_keeps_wikimedias_pace_and_rests_after_a_slow_request(wiki, crawl, capsys, contact, gaps):
    wiki.delays = {2: 1, 3: 1.5}
    assert crawl("A", "--contact", contact) == 0
    assert [later - earlier for earlier, later in pairwise(wiki.times)] == pytest.approx(gaps)
    assert ("from 10 requests a minute to 200" in capsys.readouterr().err) == (gaps[0] == 6)


def test_a_second_attempt_keeps_the_pace_too(wiki, crawl):
    wiki.mishaps[2] = lambda: None
    assert crawl("A") == 0
    assert wiki.times == [0, 6, 12, 18, 24, 30]


def test_the_table_loads_with_its_names_whole(wiki, crawl):
    names = ['"Heroes" (album)', "Paris, Texas", "NaN", "1984", "Émile; ou", '"A"']
    wiki.link({"A": names})
    assert crawl("A") == 0
    graph = load_dataset("edges", path=OUT)
    assert {target for source, target in edges_of(graph) if source == "a"} == {
        name.lower() for name in names
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["A", "Nope", "Nor this"], "no article 'Nope' or 'Nor this'"),
        (["A|B"], "'A|B' cannot be a title"),
        (["E"], "Nothing to write"),
        (["A", "--out", "."], "is not a file"),
        (["A", "--api", "api.php"], "starts with https://"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(crawl, capsys, arguments, message):
    assert crawl(*arguments) == 1
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_offline_keeps_the_crawl_from_wikipedia(monkeypatch, capsys):
    monkeypatch.setattr(Client, "request", lambda *_, **__: pytest.fail("sent a request"))
    assert main(["crawl", "A", "--out", "topic.tsv"]) == 1
    assert "EMBEDLAB_OFFLINE" in capsys.readouterr().err


def test_replaces_a_file_only_by_force(wiki, crawl):
    OUT.write_text("mine")
    assert crawl("A") == 1
    assert (OUT.read_text(), wiki.requests) == ("mine", [])
    assert crawl("A", "--force") == 0
    assert OUT.read_text() == TABLE


def test_spares_a_file_that_appears_meanwhile(wiki, crawl):
    wiki.mishaps[2] = lambda: OUT.write_text("mine")
    assert crawl("A") == 1
    assert OUT.read_text() == "mine"
    assert PROGRESS.exists()


def test_a_higher_page_limit_goes_on(wiki, crawl, capsys):
    assert crawl("A", "--max-pages", "2") == 0
    assert "limit of 2 pages" in capsys.readouterr().err
    assert {source for source, *_ in rows()} == {"a", "b"}
    assert crawl("A", "--max-pages", "3") == 0
    assert OUT.read_text() == TABLE
    assert wiki.titles_read() == ["A", "B", "C"]
    assert not PROGRESS.exists()


def test_spares_an_edited_table_and_another_crawls_progress(crawl, capsys):
    crawl("A", "--max-pages", "1")
    assert crawl("B", "--force") == 1
    assert "unfinished crawl of 'A' to depth 2" in capsys.readouterr().err
    OUT.write_text("edited")
    assert crawl("A") == 1
    assert OUT.read_text() == "edited"


def test_spares_a_progress_file_that_is_foreign_or_in_use(wiki, crawl, capsys):
    with resuming(PROGRESS, wiki.api, ["A"], 2):
        assert crawl("A") == 1
    assert "Another crawl" in capsys.readouterr().err
    PROGRESS.write_text("my notes")
    assert crawl("A") == 1
    assert PROGRESS.read_text() == "my notes"


def test_resumes_after_a_kill(wiki, crawl):
    wiki.mishaps[5] = lambda: process.kill()  # both depths are read, the second is unresolved
    script = [sys.executable, ROOT / "scripts/crawl.py"]
    process = subprocess.Popen([*script, "A", "--api", wiki.api, "--out", OUT, *CONTACT])
    assert process.wait(60) != 0
    assert not OUT.exists()
    assert crawl("A") == 0
    assert OUT.read_text() == TABLE
    assert wiki.titles_read() == ["A", "B", "C"]


def test_help_imports_nothing_heavy():
    code = """
import contextlib, sys
from embedlab.cli.main import main
with contextlib.suppress(SystemExit):
    main(["crawl", "--help"])
assert not {"torch", "numpy", "requests", "mwparserfromhell"} & sys.modules.keys()
"""
    assert b"--max-pages" in subprocess.check_output([sys.executable, "-c", code])
