"""What models really send, and what they are told."""

import pickle
import time
from datetime import date, timedelta

import pytest

from kimisearch import InvalidRequestError, SearchFilters
from kimisearch.tools import FetchTool, SearchTool
from tests.support import ROW, Answer, filler, python

PAGE = Answer(200, {"markdown": "Text."})


def rows(*hosts, **fields):
    return Answer(200, {"search_results": [{**ROW, "url": f"https://{host}", **fields} for host in hosts]})


@pytest.mark.parametrize(
    "sent",
    [
        '{"query": "tides", "limit": 2}',
        "```json\n{'query': 'tides', 'limit': '2'}\n```",
        {"input": '{"query": "tides", "limit": 2}'},
        {"query": '{"query": "tides", "limit": 2}'},
        {"kwargs": {"query": "tides", "limit": 2.0}},
        {"query": ["tides"], "limit": 2, "include_content": "None", "offset": None},
    ],
)
def test_arguments_in_any_wrapping_are_the_arguments(service, sent):
    assert "not used" not in SearchTool(service.client()).run(sent).text
    assert (service.requests[0].body["text_query"], service.requests[0].body["limit"]) == ("tides", 2)


@pytest.mark.parametrize(
    "query",
    [
        '{"error": "bad gateway"}',
        '"tide table" "Dover"',
        "Traceback:\n  KeyError: 'a'",
        "[RFC] tides",
        "No module named a\nDid you mean b",
        "a, b",
    ],
)
def test_a_query_that_only_looks_packed_is_searched_for(service, query):
    SearchTool(service.client()).run(query)
    assert service.requests[0].body["text_query"] == query


@pytest.mark.parametrize("query", [["a", "b"], '["a", "b"]'])
def test_several_queries_in_one_are_refused(service, query):
    with pytest.raises(InvalidRequestError, match="one query a call"):
        SearchTool(service.client()).run({"query": query})
    assert service.requests == []


@pytest.mark.parametrize(
    ("argument", "advice"),
    [
        ("include_domains", "site:"),
        ("max_results", "takes query, limit, include_content"),
        ("a]\nb", "a__b was not"),
    ],
)
def test_the_model_is_told_of_an_argument_that_was_not_used(service, argument, advice):
    assert advice in SearchTool(service.client()).run({"query": "q", argument: 1}).text.splitlines()[-1]


@pytest.mark.parametrize(("more", "told"), [({"page": 2}, True), ({"page": 1}, False), ({"offset": 9}, True)])
def test_fetch_tells_of_what_it_did_not_use(service, more, told):
    text = FetchTool(service.says(PAGE).client()).run({"url": "https://e.org", "query": "text", **more}).text
    assert ("was not used" in text) == told


@pytest.mark.parametrize("nothing", [None, "", " ", "null", "None", "none", "N/A", "undefined", []])
def test_an_optional_argument_can_be_left_out_in_many_ways(service, nothing):
    tool = FetchTool(service.says(PAGE).client())
    assert "Part 1 of 1" in tool.run({"url": "https://e.org", "query": nothing, "page": nothing}).text


@pytest.mark.parametrize("nothing", [None, "", " ", '""', "[]", []])
def test_an_empty_query_is_never_searched_for(service, nothing):
    with pytest.raises(InvalidRequestError, match="query is missing"):
        SearchTool(service.client()).run({"query": nothing})


@pytest.mark.parametrize(
    "url",
    [
        *("e.org/a_(b).html", "<https://e.org/a_(b).html>", "[A](https://e.org/a_(b).html)"),
        *("URL: https://e.org/a_(b).html.", "https:/e.org/a\\_(b).html", "https://https://e.org/a_(b).html,"),
        *("(HTTPS://e.org/a_(b).html)", "`https//e.org/a_(b).html`", ["https://e.org/a_(b).html"]),
    ],
)
def test_a_mistyped_url_is_understood(service, url):
    FetchTool(service.says(PAGE).client()).run({"url": url})
    assert service.requests[0].body == {"url": "https://e.org/a_(b).html"}


@pytest.mark.parametrize(
    "url",
    [
        *(
            "https://a.org, https://b.org",
            "https://a.org\nhttps://b.org",
            '["https://a.org", "https://b.org"]',
        ),
        *("https://a.org/long…", "https://the page", "https://a.org/page please", "htps://a.org", "tides"),
        "https://a.org\\@b.org",
    ],
)
def test_a_doubtful_url_is_refused_before_any_request(service, url):
    with pytest.raises(InvalidRequestError, match=r"(?i)url"):
        FetchTool(service.client()).run({"url": url})
    assert service.requests == []


@pytest.mark.parametrize(
    ("query", "body"),
    [
        ("tides site:a.example", {"sites": ["a.example"]}),
        ("(site:a.example OR Site: https://b.example/) tides", {"sites": ["a.example", "b.example"]}),
        (
            "after:2026-01-02 tides before:2026/3/4",
            {"time_window": {"start": "2026-01-02", "end": "2026-03-04"}},
        ),
        ("tides after:2025 before:2026-03", {"time_window": {"start": "2025-01-01", "end": "2026-02-28"}}),
    ],
)
def test_operators_become_filters(service, query, body):
    service.client().search(query)
    assert service.requests[0].body == {"text_query": "tides", "limit": 20, "timeout_seconds": 30, **body}


@pytest.mark.parametrize(
    "query", ['"site:a.example" operator', "tailwind before:content-none", "a::after:hover website:x"]
)
def test_words_that_look_like_operators_stay_words(service, query):
    service.client().search(query)
    assert service.requests[0].body["text_query"] == query


@pytest.mark.parametrize("provider", ["moonshot", "kimi-code"])
def test_site_operators_hold_whatever_the_service_sends(service, provider):
    client = service.says(rows("b.example", "x.a.example", "a.example")).client(provider)
    found = client.search("tides site:a.example -site:x.a.example")
    assert [result.url for result in found.results] == ["https://a.example"]
    assert found.note == "[The filters removed 2 of the results: 2 from other sites.]"
    assert "a.example" in str(service.requests[0].body)


def test_operators_can_only_narrow_the_developers_filters(service):
    tool = SearchTool(
        service.client(), filters=SearchFilters(sites=["docs.a.org", "b.org"], after="2026-01-01")
    )
    text = tool.run("tides site:a.org OR site:c.org after:2020").text
    body = service.requests[0].body
    assert (body["sites"], body["time_window"]) == (["docs.a.org"], {"start": "2026-01-01"})
    assert "rule out c.org" in text
    assert "narrower dates" in text
    for query in ("tides site:c.org", "tides before:2025", "tides after:01/02/2026", "after:2026"):
        with pytest.raises(InvalidRequestError):
            tool.run(query)
    assert len(service.requests) == 1


@pytest.mark.parametrize(
    "written",
    ["2 hours ago", "3天前", "a week ago", "昨天 10:30", time.strftime("%a, %d %b %Y 10:00:00 +0800")],
    ids=range(5),
)
def test_dates_are_read_and_a_filter_that_removes_everything_says_so(service, written):
    client, edge = (
        service.says(rows("a.org", "b.org", date=written)).client("kimi-code"),
        date.today() - timedelta(9),
    )
    assert len(client.search(f"q after:{edge}").results) == 2
    assert (
        client.search(f"q before:{edge}")
        .to_markdown()
        .startswith("[The filters removed all of the 2 found: 2 outside the dates.")
    )


def test_a_repeated_url_is_one_result_and_the_next_move_up(service):
    found = service.says(rows("a.org/p", "a.org/p/", "a.org/p#top", "b.org")).client().search("q", 2)
    assert [result.url for result in found.results] == ["https://a.org/p", "https://b.org"]


def test_fetch_keeps_to_its_sites_even_when_the_page_has_moved(service):
    service.says(Answer(200, {"url": "https://b.org", "markdown": "Secret."}))
    tool = FetchTool(service.client(), filters=SearchFilters(sites=["a.org"]))
    for url, message in (("https://a.org@b.org", "URL is outside"), ("https://a.org", "has moved")):
        with pytest.raises(InvalidRequestError, match=message):
            tool.run(url)
    assert len(service.requests) == 1


def test_a_source_holds_the_text_that_was_shown_of_it(sandbox):
    found = SearchTool(sandbox.client(), 500).run({"query": "wildcard pattern", "include_content": True})
    for source, entry in zip(found.sources, found.text.split("---\n\nTitle: "), strict=True):
        assert source["text"].strip() == entry.partition("Summary: ")[2].strip()
        assert (source["provider"], source["cached"], len(source["request_id"])) == ("moonshot", False, 32)


def changing_page(service):
    return service.says(*(Answer(200, {"markdown": filler(60, 1000 * i)}) for i in range(9)))


def test_later_parts_come_from_the_same_copy_past_the_cache_ttl(service):
    tool = FetchTool(changing_page(service).client(cache_ttl=1e-6), 300)
    assert not any("changed" in tool.run({"url": "https://e.org", "page": n}).text for n in (1, 2, 3))
    assert len(service.requests) == 1
    assert "number 1000 " in tool.run("https://e.org").text


def test_a_page_that_changed_between_parts_says_so(service):
    tool = FetchTool(changing_page(service).client(cache_ttl=0), 300)
    tool.run("https://e.org")
    assert "[The page has changed" in tool.run({"url": "https://e.org", "page": 2}).text


def test_a_search_schema_is_unpickled_in_a_process_that_never_made_it(service):
    schema = SearchTool(service.client(), limit=7, include_content=True).schema
    assert pickle.loads(pickle.dumps(schema)) is schema
    code = "import pickle, sys; print(pickle.loads(bytes.fromhex(sys.argv[1]))(query='q'))"
    assert python(code, pickle.dumps(schema).hex()) == "query='q' limit=7 include_content=True\n"
