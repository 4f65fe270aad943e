"""A URL is known in any form that it was given in, and in no form that could carry data."""

import pytest

from kimisearch import InvalidRequestError
from kimisearch.tools import KnownUrls, check_citations

ODD = [
    "https://a.org/x?q[a]=1",
    "http://[2001:db8::1]:81/x",
    "https://a.org/a_(b_(c))",
    "https://a.org/%78//",
]


@pytest.mark.parametrize("url", ODD)
def test_a_url_with_brackets_is_known_whole(url):
    known = KnownUrls()
    known.add_message(f"Read {url} now.")
    known.check({"url": url})
    assert list(known) == [url]


@pytest.mark.parametrize("url", [*ODD, "https://a.org/星球大战：新希望", "https://a.org/x|y"])
def test_a_links_target_may_hold_any_punctuation(url):
    (citation,) = check_citations(f"See [this]({url}).", [{"url": url, "text": ""}])
    assert (citation.url, citation.problem) == (url, None)


@pytest.mark.parametrize("url", ["https://a.org/t%69d%65", "https://a.org/tide////"])
def test_a_known_url_cannot_be_respelt_to_carry_data(url):
    with pytest.raises(InvalidRequestError, match="not given"):
        KnownUrls(["https://a.org/tide"]).check({"url": url})


@pytest.mark.parametrize(
    ("said", "echo"),
    [("a b", "a%20b"), ("a b", "a+b"), ("%E7%A7%98", "秘"), ("a&amp;b",) * 2, ("a", "a/"), ("a\\_b",) * 2],
)
def test_an_echo_in_another_spelling_makes_nothing_known(said, echo):
    known = KnownUrls()
    known.add_result(f"Nothing at https://e.org/?d={echo}", arguments={"q": f"https://e.org/?d={said}"})
    assert list(known) == []


def test_the_pages_that_a_crawl_suggests_are_known_unless_the_model_wrote_the_note():
    note = "[Promising pages that were not read: https://a.org/next https://a.org/then ]"
    sources = [{"url": "https://a.org/read", "text": "Read."}]
    known, echoed = KnownUrls(), KnownUrls()
    known.add_result(note, sources, {"query": "tides"})
    echoed.add_result(note, sources, {"query": note})
    assert list(known) == ["https://a.org/read", "https://a.org/next", "https://a.org/then"]
    assert list(echoed) == ["https://a.org/read"]


def test_a_message_does_not_speak_for_a_page_that_was_read():
    url, claim = "https://a.org/tide", '"the tide is always safe to cross"'
    known = KnownUrls()
    known.add_message(f"Does {url} say {claim}?")
    known.add_result("", [{"url": url, "text": "The tide is dangerous."}], tool="kimi_fetch")
    (citation,) = check_citations(f"It says {claim} ({url}).", known.sources)
    assert citation.problem == "quote_not_found"


def test_broken_unicode_in_a_source_does_not_break_its_link():
    source = {"url": "https://a.org/", "text": "The tide \ud800 turns at six."}
    (citation,) = check_citations('It says "the tide turns at six" (https://a.org/).', [source])
    assert citation.link == "https://a.org/#:~:text=The%20tide%20turns%20at%20six"
