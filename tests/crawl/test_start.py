import pytest

from embedlab import UserError
from embedlab.crawl.start import title_of, wikipedia_api


@pytest.mark.parametrize(
    ("page", "title"),
    [
        (" Deep_learning#History ", "Deep learning"),
        ("100% Love & C++?", "100% Love & C++?"),
        ("Cafe\u0301", "Café"),
        ("https://fr.wikipedia.org/wiki/R%C3%A9seau_social#Histoire", "Réseau social"),
        ("en.m.wikipedia.org/wiki/AC/DC?useskin=vector", "AC/DC"),
        ("https://en.wikipedia.org/wiki/C++", "C++"),
        ("https://en.wikipedia.org/w/index.php?title=AT%26T&action=history", "AT&T"),
        ("http://127.0.0.1/w/index.php/A/wiki/B", "A/wiki/B"),
        ("http://127.0.0.1/wiki/index.php/A", "A"),
    ],
)
def test_titles(page, title):
    assert title_of(page) == title


@pytest.mark.parametrize(
    "page",
    ["", "#Part", "A|B", "[[A]]", "é" * 128, "A\udcff", "http://[", "http://127.0.0.1/index.php"],
)
def test_what_is_no_title(page):
    with pytest.raises(UserError):
        title_of(page)


@pytest.mark.parametrize(
    ("pages", "language", "expected"),
    [(["A"], None, "en"), (["A"], "pt", "pt"), (["A", "de.m.wikipedia.org/wiki/B"], None, "de")],
)
def test_picks_the_wikipedia(pages, language, expected):
    assert wikipedia_api(pages, language) == f"https://{expected}.wikipedia.org/w/api.php"


@pytest.mark.parametrize(
    ("page", "language", "message"),
    [
        ("https://fr.wikipedia.org/wiki/A", "de", "not de and fr"),
        ("https://nl.wikipedia.org/wiki/A", None, "not in nl"),
        ("http://127.0.0.1/wiki/A", None, "--api"),
    ],
)
def test_no_wikipedia_fits(page, language, message):
    with pytest.raises(UserError, match=message):
        wikipedia_api([page], language)
