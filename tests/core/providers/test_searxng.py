"""Literal requests and replies of SearXNG."""

from datetime import date, timedelta

import pytest

from kimisearch import (
    AuthenticationError,
    ConfigurationError,
    KimiSearchClient,
    RateLimitError,
    SearchFilters,
    ServiceError,
)
from tests.support import KEY, Answer


def page(first, count=10, host="e.org", **more):
    rows = [{"url": f"https://{host}/{i}", "title": "T", "content": "C"} for i in range(first, first + count)]
    return Answer(200, {"query": "q", "results": rows, **more})


@pytest.mark.parametrize("ending", ["/", "/search", "/search/"])
def test_a_search_at_the_address_as_it_is_pasted(service, monkeypatch, ending):
    monkeypatch.setenv("SEARXNG_URL", service.url + ending)
    monkeypatch.setenv("MOONSHOT_API_KEY", KEY)
    service.says(page(0, unresponsive_engines=[["a", "timeout"]])).script[0].body["results"][0]["url"] = None
    response = KimiSearchClient(provider="searxng").search("月 & moon", limit=1)
    assert response.to_markdown() == "Title: T\nDate: \nURL: https://e.org/1\nSummary: C\n\n"
    (request,) = service.requests
    assert (request.path, request.body) == ("/search", {"q": "月 & moon", "format": "json"})
    assert "Authorization" not in request.headers


@pytest.mark.parametrize(
    ("query", "sent"),
    [
        ("css :has selector", "css has selector"),
        ("flights <100 dollars", "flights 100 dollars"),
        ("!important yaml\t!!map", "important yaml\tmap"),
        ('a:b c<d e! ":f"', 'a:b c<d e! ":f"'),
        ('"css :has selector" :is', '"css has selector" is'),
        ('"flights <100 dollars" "use !important"', '"flights 100 dollars" "use !important"'),
        ('"if a != b" "a <div> tag" a < b', '"if a != b" "a <div> tag" a < b'),
        ('27" screen :fr', '27" screen fr'),
    ],
)
def test_words_stay_words(service, query, sent):
    service.says(page(0)).client("searxng").search(query)
    assert service.requests[0].body["q"] == sent


def test_it_pages_on_only_as_far_as_the_limit_needs(service):
    client = service.says(page(0), page(8), page(16)).client("searxng")
    assert len(client.search("q", 10).results) == 10
    assert [r.url for r in client.search("q", 20).results] == [f"https://e.org/{i}" for i in range(20)]
    assert [request.body.get("pageno") for request in service.requests] == [None, "2", "3"]


def test_paging_ends_when_nothing_new_comes(service):
    assert len(service.says(page(0)).client("searxng").search("q", 20).results) == 10
    assert len(service.requests) == 2


def test_a_later_page_that_fails_costs_only_itself(service):
    response = service.says(page(0), Answer(503)).client("searxng", max_retries=0).search("q", 20)
    assert (len(response.results), response.note) == (
        10,
        "[Part of this search failed, so there may be more results.]",
    )


@pytest.mark.parametrize(("days", "time_range"), [(0, "day"), (3, "week"), (20, "month"), (200, "year")])
def test_recent_dates_are_sent_and_undated_results_stay(service, days, time_range):
    after = date.today() - timedelta(days)
    response = service.says(page(0)).client("searxng").search(f"q after:{after}")
    assert (service.requests[0].body["time_range"], len(response.results)) == (time_range, 5)
    assert response.note == f"[Undated results are recent, but may be from before {after}.]"


@pytest.mark.parametrize("operator", ["after:2001-01-01", "before:2020-01-01"])
def test_other_dates_leave_undated_results_out(service, operator):
    response = service.says(page(0, 3)).client("searxng").search(f"q {operator}")
    assert "time_range" not in service.requests[0].body
    assert "3 undated" in response.to_markdown()


def test_each_site_is_asked_for_and_they_take_turns(service):
    service.says(lambda request: page(0, host=request.body["q"].removeprefix("q site:")))
    found = service.client("searxng").search("q", 3, filters=SearchFilters(sites=["a.org", "b.org"])).results
    assert [r.url for r in found] == ["https://a.org/0", "https://b.org/0", "https://a.org/1"]


def test_one_failed_engine_is_no_results_and_is_named(service):
    client = service.says(page(0, 0, unresponsive_engines=[["bing", "CAPTCHA"]])).client("searxng")
    assert client.search("q").to_markdown() == (
        "No results were found for this query. [Not all of SearXNG's engines answered (bing: CAPTCHA).]"
    )


@pytest.mark.parametrize(
    ("reply", "exception", "message"),
    [
        (Answer(401), AuthenticationError, "takes no key.*Basic"),
        (Answer(403), ConfigurationError, "search.formats"),
        (Answer(429, "Too Many Requests"), RateLimitError, "server.limiter.*pass_ip"),
        (page(0, 0, unresponsive_engines=[["bing", "CAPTCHA"], ["ddg", "timeout"]]), ServiceError, "CAPTCHA"),
    ],
)
def test_errors_come_at_once(service, reply, exception, message):
    with pytest.raises(exception, match=message):
        service.says(reply).client("searxng").search("moon")
    assert len(service.requests) == 1


def timed(reply, *engines):
    entries = [f"total_{i}_{engine};dur=5.1" for i, engine in enumerate(engines)]
    return reply._replace(headers={"Server-Timing": ", ".join(["total;dur=9.2", "render;dur=0", *entries])})


def failing(*engines, **more):
    return page(0, 0, unresponsive_engines=[[engine, "CAPTCHA"] for engine in engines], **more)


@pytest.mark.parametrize(
    "reply",
    [
        timed(failing("bing")),
        timed(failing("bing"), "wikipedia", "wikidata"),
        timed(failing("bing"), "bing"),
        timed(failing("wikipedia")),
    ],
)
def test_it_is_an_outage_when_no_web_engine_answered(service, reply):
    with pytest.raises(ServiceError, match="CAPTCHA"):
        service.says(reply).client("searxng").search("q")


@pytest.mark.parametrize("engine", ["mojeek", "google news"])
def test_it_is_no_outage_when_a_web_engine_found_nothing(service, engine):
    response = service.says(timed(failing("bing", "brave"), engine)).client("searxng").search("q")
    assert response.note == "[Not all of SearXNG's engines answered (bing: CAPTCHA, brave: CAPTCHA).]"


@pytest.mark.parametrize(
    "answer",
    [
        {"answer": "Your IP is: 203.0.113.7", "engine": "plugin: self_info"},
        {"answer": "203.0.113.7", "engine": "answerer: random", "url": "https://e.org/0"},
        "203.0.113.7",
    ],
)
def test_what_a_plugin_made_of_the_query_is_never_shown(service, answer):
    response = service.says(page(0, 1, answers=[answer])).client("searxng").search("ip address classes")
    assert [(r.url, r.snippet) for r in response.results] == [("https://e.org/0", "C")]


def test_it_says_when_no_engine_could_apply_the_dates(service):
    client = service.says(timed(page(0, 0)), timed(page(0, 0), "bing")).client("searxng")
    assert "Drop any dates" in client.search(f"a after:{date.today()}").to_markdown()
    assert client.search(f"b after:{date.today()}").note == ""


def test_it_says_when_no_engine_was_asked_except_for_a_later_page(service):
    client = service.says(timed(page(0), "bing"), timed(page(0, 0))).client("searxng")
    assert client.search("q", 20).note == ""
    assert "asked none of its engines" in client.search("random color").note
