import time
from email.utils import formatdate

import pytest

from embedlab import UserError
from embedlab.crawl import client, pages
from embedlab.crawl.client import Client, batches

LAGGING = {"error": {"code": "maxlag", "info": "Waiting for a database server"}}


@pytest.fixture
def ask(wiki, pauses):
    wiki.link({"A": ["B"], "B": ["C"]})
    with Client(wiki.api, "zoë@example.org") as session:
        yield lambda *titles: pages.links(session, list(titles))


def test_says_who_asks_and_yields_to_lag(wiki, ask):
    ask("A")
    assert wiki.user_agent.startswith("embedlab-bot/")
    assert "(zo%C3%AB@example.org) python-requests/" in wiki.user_agent
    assert wiki.requests[0]["maxlag"] == "5"


def test_batches_fit_the_api_and_the_web_server(wiki, ask):
    assert [len(batch) for batch in batches(map(str, range(120)))] == [50, 50, 20]
    long_titles = [f"{'視' * 80}{number}" for number in range(30)]
    wiki.link({"A": long_titles})
    assert [title for batch in batches(long_titles) for title in ask(*batch)] == long_titles


def test_follows_continuation(wiki, ask):
    wiki.texts_per_answer = 1
    assert ask("A", "B", "C") == {"A": ["B"], "B": ["C"], "C": []}
    assert len(wiki.requests) == 3


@pytest.mark.parametrize(
    ("mishap", "seconds"),
    [
        ((200, {"Retry-After": "7"}, LAGGING), 7),
        ((200, {}, LAGGING), 5),
        ((429, {"Retry-After": "30"}, "Slow down"), 30),
        ((503, {"Retry-After": "soon"}, ""), 5),
        ((200, {}, '{"query": {"pa'), 1),
        (lambda: None, 1),
    ],
)
def test_waits_and_tries_again(wiki, ask, pauses, mishap, seconds):
    ask("B")
    wiki.mishaps[2] = mishap
    assert ask("A") == {"A": ["B"]}
    assert pauses == [seconds]


def test_retry_after_may_be_a_date(wiki, ask, pauses):
    wiki.mishaps[1] = 429, {"Retry-After": formatdate(time.time() + 100, usegmt=True)}, ""
    ask("A")
    assert pauses == [pytest.approx(100, abs=10)]


def test_backs_off_and_gives_up(wiki, ask, pauses):
    wiki.mishaps = dict.fromkeys(range(1, 20), (200, {"Retry-After": "5"}, LAGGING))
    with pytest.raises(UserError, match=r"maxlag.*8 attempts"):
        ask("A")
    assert pauses == [5, 5, 5, 8, 16, 32, 64]


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        ((429, {"Retry-After": "3600"}, ""), "asks to wait 3,600 s"),
        ((403, {}, ""), "--contact"),
        ((200, {}, "<html>"), "does not answer like a MediaWiki API"),
        ((404, {}, [1]), "HTTP 404"),
        ((200, {}, {"error": {"code": "readapidenied", "info": "Log in."}}), "Log in."),
        (lambda: time.sleep(1), "Could not reach .* timed out"),
    ],
)
def test_stops_at_once_where_waiting_is_no_use(wiki, ask, pauses, monkeypatch, mishap, message):
    if callable(mishap):
        monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.1)
    wiki.mishaps[1] = mishap
    with pytest.raises(UserError, match=message):
        ask("A")
    assert pauses == []


def test_notices_a_continuation_that_never_ends(wiki, ask):
    wiki.mishaps = dict.fromkeys([1, 2], (200, {}, {"continue": {"continue": "||"}, "query": {}}))
    with pytest.raises(UserError, match="same part"):
        ask("A")
