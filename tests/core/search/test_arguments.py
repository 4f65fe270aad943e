from datetime import date, datetime

import pytest

from kimisearch import ConfigurationError, InvalidRequestError, SearchFilters
from tests.support import Answer


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"query": query}, "1 to 2,000") for query in ("", " \n", "\0", "x" * 2001, None, ["a"])),
        *(({"query": "q", "limit": limit}, "1 to 20") for limit in (0, 21, -1, 2.5, "many", True, None)),
        ({"query": "q", "include_content": "perhaps"}, "true or false"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(service, arguments, message):
    with pytest.raises(InvalidRequestError, match=message):
        service.client().search(**arguments)
    assert service.requests == []


def test_loose_types_and_the_edges_are_understood(service):
    service.client().search("x" * 2000, " 20 ", "False")
    assert (service.requests[0].body["limit"], service.requests[0].body["include_content"]) == (20, False)


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/passwd",
        "ftp://a.b",
        "javascript:1",
        "example.org",
        "http://",
        "http://[",
        "http://a\n.b",
        None,
    ],
)
def test_fetch_takes_only_http_addresses(service, url):
    with pytest.raises(InvalidRequestError, match="https://"):
        service.client().fetch(url)
    assert service.requests == []


def kept(service, provider, rows, limit=20, **filters):
    client = service.says(Answer(200, {"search_results": rows})).client(provider)
    return client.search("q", limit, filters=SearchFilters(**filters)).results


@pytest.mark.parametrize("provider", ["moonshot", "kimi-code"])
def test_sites_match_subdomains_and_no_look_alikes_before_the_limit(service, provider):
    bad = ["notpython.org", "python.org.evil.example", "python.org@evil.example", "evil.example\\@python.org"]
    bad += ["evil.example/python.org", "wiki.python.org", "["]
    good = ["PYTHON.org:8443/a", "docs.python.org./b"]
    rows = [{"url": f"https://{place}"} for place in (*bad, *good, "python.org/late")]
    results = kept(service, provider, rows, 2, sites=["python.org"], exclude_sites=["wiki.python.org"])
    assert [r.url for r in results] == [f"https://{place}" for place in good]


def test_more_sites_than_ten_requests_take_are_enforced_locally(service):
    filters = SearchFilters(sites=[f"s{i}.example" for i in range(51)])
    assert service.client().search("q", filters=filters).results == []
    assert ["sites" in request.body for request in service.requests] == [False]


@pytest.mark.parametrize(("provider", "undated"), [("kimi-code", []), ("moonshot", ["", "01/02/2026"])])
def test_dates_are_inclusive_and_undated_results_need_a_service_that_filters(service, provider, undated):
    inside = [
        "2026-01-01",
        "2026-01-31T23:00:00Z",
        "2026/1/5",
        "2026年1月6日",
        "Jan 7, 2026",
        "8 January 2026",
    ]
    rows = [
        {"url": f"https://e.org/{d}", "date": d}
        for d in ("2025-12-31", "2026-02-01", *inside, "", "01/02/2026")
    ]
    results = kept(service, provider, rows, after=date(2026, 1, 1), before=date(2026, 1, 31))
    assert [r.date for r in results] == inside + undated


def test_filters_as_people_type_them():
    typed = SearchFilters(
        sites=[" https://Python.org/", "*.python.org", "例子.中国"], after=datetime(2026, 1, 2, 3)
    )
    assert typed == SearchFilters(sites=["python.org", "xn--fsqu00a.xn--fiqs8s"], after="2026-01-02")
    assert SearchFilters(sites="python.org").sites == ("python.org",)


@pytest.mark.parametrize(
    "filters",
    [
        {"sites": ["a b"]},
        {"sites": [""]},
        {"sites": ""},
        {"sites": 5},
        {"sites": ["a.org,b.org"]},
        {"exclude_sites": ["github.com/python"]},
        {"after": "yesterday"},
        {"after": date(2026, 2, 1), "before": date(2026, 1, 1)},
    ],
)
def test_a_filter_that_cannot_hold_is_refused(filters):
    with pytest.raises(ConfigurationError):
        SearchFilters(**filters)
