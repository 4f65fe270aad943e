"""Brave, SearXNG, a user's own provider, and fallback between them."""

import pickle
from datetime import date

import pytest

from kimisearch import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    KimiSearchClient,
    Provider,
    QuotaExceededError,
    Request,
    SearchFilters,
    ServiceError,
)
from tests.support import KEY, Answer, failure

HIT = {
    "title": "Moon",
    "url": "https://example.org/moon",
    "description": "It&#x27;s round.",
    "page_age": "2026-01-02T03:04:05",
    "extra_snippets": ["One.", "Two."],
    "profile": {"name": "Example"},
}
BRAVE = Answer(200, {"type": "search", "web": {"results": [HIT]}})


def test_brave(service):
    filters = SearchFilters(sites=["example.org"], after=date(2026, 1, 1), before=date(2026, 1, 31))
    response = service.says(BRAVE).client("brave").search("moon", include_content=True, filters=filters)
    assert response.to_markdown() == (
        "Title: Moon\nDate: 2026-01-02\nURL: https://example.org/moon\n"
        "Summary: It's round.\n\nOne.\n\nTwo.\n\n"
        "[Full pages are not available from brave; these are only extracts.]"
    )
    (request,) = service.requests
    assert (request.method, request.path, request.headers["X-Subscription-Token"]) == (
        "GET",
        "/web/search",
        KEY,
    )
    assert "Authorization" not in request.headers
    assert request.body == {
        "q": "moon site:example.org",
        "count": "20",
        "text_decorations": "false",
        "extra_snippets": "true",
        "freshness": "2026-01-01to2026-01-31",
    }


def test_brave_without_web_has_no_results(service):
    assert service.says(Answer(200, {"type": "search"})).client("brave").search("moon").results == []


@pytest.mark.parametrize("query", ["x" * 401, "a " * 51])
def test_brave_refuses_a_long_query_before_sending(service, query):
    with pytest.raises(InvalidRequestError, match="400 characters and 50 words"):
        service.client("brave").search(query)
    assert service.requests == []


@pytest.mark.parametrize(
    ("status", "code", "exception"),
    [
        (422, "SUBSCRIPTION_TOKEN_INVALID", AuthenticationError),
        (400, "OPTION_NOT_IN_PLAN", InvalidRequestError),
        (429, "QUOTA_LIMITED", QuotaExceededError),
        (402, "", QuotaExceededError),
    ],
)
def test_brave_errors(service, status, code, exception):
    with pytest.raises(exception, match="said so"):
        service.says(Answer(status, {"error": {"code": code, "detail": "said so"}})).client("brave").search(
            "q"
        )
    assert len(service.requests) == 1


def test_brave_rate_headers_are_pairs_with_a_relative_reset(service):
    headers = {"X-RateLimit-Limit": "1, 2000", "X-RateLimit-Reset": "1, 1419704"}
    client = service.says(Answer(429, {"error": {"code": "RATE_LIMITED"}}, headers), BRAVE).client("brave")
    assert client.search("moon").results
    assert service.requests[1].at - service.requests[0].at >= 1


def test_searxng(service, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", service.url + "/")
    monkeypatch.setenv("MOONSHOT_API_KEY", KEY)
    rows = [
        {"url": f"https://e.org/{i}", "title": "T", "content": "C", "publishedDate": None} for i in range(9)
    ]
    service.says(Answer(200, {"results": [{"url": None}, *rows], "unresponsive_engines": [["a", "timeout"]]}))
    response = KimiSearchClient(provider="searxng").search("月 & moon", limit=2)
    assert [(r.url, r.snippet, r.date) for r in response.results] == [
        (f"https://e.org/{i}", "C", "") for i in (0, 1)
    ]
    assert service.requests[0].body == {"q": "月 & moon", "format": "json"}
    assert "Authorization" not in service.requests[0].headers


@pytest.mark.parametrize(
    ("reply", "exception", "message"),
    [
        (Answer(403), ConfigurationError, "search.formats"),
        (
            Answer(200, {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}),
            ServiceError,
            "CAPTCHA",
        ),
    ],
)
def test_searxng_errors(service, reply, exception, message):
    with pytest.raises(exception, match=message):
        service.says(reply).client("searxng").search("moon")


@pytest.mark.parametrize("provider", ["brave", "searxng"])
def test_no_fetch(service, provider):
    with pytest.raises(ConfigurationError, match="cannot fetch"):
        service.client(provider).fetch("https://example.org/")


class Wiki(Provider):
    name = "wiki"

    def search_request(self, search):
        return Request("GET", "/find", params={"q": search.query})

    def read_search(self, reply):
        return [{"title": hit["name"], "url": hit["link"]} for hit in reply.json()]


def test_a_users_provider_gets_retries_and_limits_but_no_kimi_key(service, monkeypatch, no_pauses):
    monkeypatch.setenv("MOONSHOT_API_KEY", KEY)
    service.says(Answer(503), Answer(200, [{"name": "A\nB", "link": "https://w.example/a"}] * 3))
    response = KimiSearchClient(provider=Wiki(), base_url=service.url).search("a", limit=1)
    assert (response.provider, [r.title for r in response.results]) == ("wiki", ["A B"])
    assert "Authorization" not in service.requests[0].headers


@pytest.mark.parametrize(
    "reply", [failure(429, "exceeded_current_quota_error"), failure(429, "rate_limited"), Answer(503), None]
)
def test_fallback_answers_and_is_not_paid_twice(service, sandbox, no_pauses, reply):
    client = service.says(reply).client(timeout=1, fallback=sandbox.client("kimi-code"))
    first = client.search("with statement")
    asked = len(service.requests)
    first.results.clear()
    second = client.search("with statement")
    assert (first.provider, first.cached, second.cached, len(second.results)) == ("kimi-code", False, True, 5)
    assert (len(service.requests), len(sandbox.requests)) == (asked, 1)
    assert client.fetch(second.results[0].url).markdown


@pytest.mark.parametrize(
    ("reply", "exception"),
    [(Answer(401), AuthenticationError), (failure(400, "content_filter"), InvalidRequestError)],
)
def test_no_fallback_after_a_bad_key_or_a_refusal(service, sandbox, reply, exception):
    with pytest.raises(exception):
        service.says(reply).client(fallback=sandbox.client()).search("moon")
    assert sandbox.requests == []


def test_when_both_fail_the_error_tells_of_both(service, sandbox):
    sandbox.fail(401)
    with pytest.raises(QuotaExceededError, match=r"balance.*fallback failed too.*HTTP 401"):
        service.says(failure(429, "exceeded_current_quota_error")).client(fallback=sandbox.client()).search(
            "q"
        )


def test_unpickled_clients_of_a_users_provider_are_one(service):
    pickled = pickle.dumps(KimiSearchClient(provider=Wiki(), base_url=service.url))
    assert pickle.loads(pickled) is pickle.loads(pickled)


def test_a_fallback_without_a_cache_is_asked_again(service, sandbox):
    client = service.says(Answer(402)).client(fallback=sandbox.client(cache_ttl=0))
    assert [client.search("class").cached for _ in range(2)] == [False, False]
