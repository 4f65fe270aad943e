import httpx
import pytest

from kimisearch import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    SearchFilters,
    ServiceError,
)
from kimisearch.testing import Sandbox

PAGES = [
    {
        "title": "Tea",
        "url": "https://a.example/tea",
        "content": "Steep tea. Not coffee.",
        "date": "2026-01-01",
    },
    {"title": "Coffee", "url": "https://b.example/coffee", "content": "Grind coffee beans. Brew the coffee."},
    {"title": "月之暗面", "url": "https://c.example/moon", "content": "月之暗面是一家人工智能公司。"},
]


@pytest.fixture
def own():
    with Sandbox(pages=PAGES) as sandbox:
        yield sandbox


@pytest.mark.parametrize("provider", ["moonshot", "kimi-code"])
@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("brewing coffee", ["Coffee", "Tea"]),
        ('tea" OR (*', ["Tea"]),
        ("智能公司", ["月之暗面"]),
        ("zebra", []),
        ("?", []),
    ],
)
def test_pages_are_really_ranked(own, provider, query, titles):
    assert [result.title for result in own.client(provider).search(query).results] == titles


def test_the_default_pages_are_the_python_reference(sandbox):
    assert sandbox.client().search("assert statement").results[0].url == "https://docs.python.example/assert"


@pytest.mark.parametrize("provider", ["moonshot", "kimi-code"])
def test_fetch(own, provider):
    assert own.client(provider).fetch("https://a.example/tea").markdown == "Steep tea. Not coffee."
    with pytest.raises(InvalidRequestError):
        own.client(provider).fetch("https://a.example/missing")


def test_pro_filters_and_sends_chunks(own):
    (result,) = own.client().search("coffee", 5, True, SearchFilters(after="2026-01-01")).results
    assert (result.content, own.requests[0].path) == ("Steep tea. Not coffee.", "/v1/tools/search_pro")


def test_the_bare_request_of_kimi_cli_gets_links_and_no_pages(own):
    body, headers = {"text_query": "coffee", "search_mode": "links"}, {"Authorization": "Bearer sk-kimi-a"}
    rows = httpx.post(f"{own.url}/coding/v1/search", json=body, headers=headers).json()["search_results"]
    assert [("content" in row, bool(row["snippet"])) for row in rows] == [(False, True)] * 2


def test_the_quirks_are_on_the_wire(own):
    def post(path, key, query="coffee"):
        body = {"text_query": query, "limit": 1, "enable_page_crawling": False, "timeout_seconds": 30}
        return httpx.post(own.url + path, json=body, headers={"Authorization": f"Bearer {key}"})

    assert [bool(r["content"]) for r in post("/coding/v1/search", "sk-kimi-a").json()["search_results"]] == [
        True
    ] * 2
    assert post("/coding/v1/search", "sk-kimi-a", "zebra").status_code == 404
    assert (post("/v1/tools/search", "sk-kimi-a").content, post("/v1/nowhere", "a").status_code) == (b"", 403)
    own.rate_limit = 0
    refused = post("/v1/tools/search", "a")
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, False)
    assert int(refused.headers["X-RateLimit-Reset"]) > 1e9


@pytest.mark.parametrize(("path", "status"), [("/v1/tools/search", 200), ("/coding/v1/search", 401)])
def test_a_key_that_looks_like_another_providers_is_answered_as_any_other(own, path, status):
    body = {"text_query": "coffee", "timeout_seconds": 30}
    reply = httpx.post(own.url + path, json=body, headers={"Authorization": "Bearer tvly-a"})
    assert reply.status_code == status


def test_failures_on_demand_are_recorded(own, no_pauses):
    own.drop()
    own.fail(502, times=2)
    with pytest.raises(ServiceError, match="502"):
        own.client(max_retries=2).search("tea")
    with pytest.raises(AuthenticationError):
        own.client("kimi-code", api_key="sk-of-the-other-product").search("tea")
    assert [request.status for request in own.requests] == [None, 502, 502, 401]


def test_a_page_needs_a_url():
    with pytest.raises(ConfigurationError, match="url"):
        Sandbox(pages=[{"title": "x"}])
