"""Literal requests and replies of the Kimi services, so that client and sandbox cannot be wrong together."""

import asyncio
from datetime import date

import pytest

import kimisearch
from kimisearch import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    QuotaExceededError,
    RateLimitError,
    SearchFilters,
    ServiceError,
)
from kimisearch.tools import SearchTool
from tests.support import FOUND, KEY, ROW, Answer, failure

KIMI = ["moonshot", "kimi-code"]
HTML = "<!DOCTYPE html><html><body>Please sign in</body></html>"


def test_kimi_code_search(service):
    row = {
        **ROW,
        "site_name": "Example",
        "content": "All of it.",
        "icon": "https://e.org/i",
        "mime": "text/html",
    }
    service.says(Answer(200, {"search_results": [row]}))
    client = service.client("kimi-code", headers={"X-Team": "blue", "User-Agent": "KimiCLI/1"})
    assert client.search("moon", 3, True, call_id="call:1").results[0].model_dump() == row | {"authority": ""}
    (request,) = service.requests
    assert (request.method, request.path) == ("POST", "/search")
    assert request.body == {
        "text_query": "moon",
        "limit": 3,
        "enable_page_crawling": True,
        "timeout_seconds": 30,
    }
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert request.headers.get_all("User-Agent") == [f"kimisearch/{kimisearch.__version__}"]
    assert (request.headers["X-Msh-Tool-Call-Id"], request.headers["X-Team"]) == ("call:1", "blue")


def test_kimi_code_is_asked_for_links_when_no_content_is_wanted(service):
    service.client("kimi-code").search("moon", 3)
    assert service.requests[0].body == {
        "text_query": "moon",
        "limit": 3,
        "enable_page_crawling": False,
        "timeout_seconds": 30,
        "search_mode": "links",
    }


def test_kimi_code_limit_and_crawl_flag_are_enforced_locally(service):
    service.says(
        Answer(200, {"search_results": [{"url": f"https://e.org/{i}", "content": "page"} for i in range(9)]})
    )
    assert [r.content for r in service.client("kimi-code").search("moon", limit=2).results] == ["", ""]


def test_moonshot_search(service):
    service.says(
        Answer(
            200, {"search_results": [{**ROW, "text": "Page.", "authority": "1"}]}, {"X-Msh-Track-Id": "t1"}
        )
    )
    response = service.client().search("moon", include_content=True)
    assert (response.results[0].content, response.provider, response.request_id) == (
        "Page.",
        "moonshot",
        "t1",
    )
    assert response.results[0].authority == "1"
    assert SearchTool(service.client()).run("moon").sources[0]["authority"] == "1"
    (request,) = service.requests
    assert request.path == "/tools/search"
    assert request.body == {"text_query": "moon", "limit": 5, "include_content": True, "timeout_seconds": 30}


def test_pro_is_for_content_and_its_chunks_become_the_content(service):
    chunks = [{"text": "One.", "score": 0.9}, {"score": 0.5}, {"text": "Two."}]
    client = service.says(Answer(200, {"search_results": [{**ROW, "chunks": chunks}]})).client(pro=True)
    client.search("moon")
    assert client.search("moon", include_content=True).results[0].content == "One.\n\nTwo."
    assert [request.path for request in service.requests] == ["/tools/search", "/tools/search_pro"]
    assert service.requests[1].body == {"text_query": "moon", "limit": 5, "timeout_seconds": 30}


def test_sites_and_dates_go_to_search_pro(service):
    filters = SearchFilters(sites=["example.org"], after=date(2026, 1, 1), before=date(2026, 2, 3))
    service.client().search("moon", filters=filters)
    (request,) = service.requests
    assert (request.path, request.body["sites"]) == ("/tools/search_pro", ["example.org"])
    assert request.body["time_window"] == {"start": "2026-01-01", "end": "2026-02-03"}


def test_moonshot_fetch(service):
    page = {"url": "https://example.org/end", "title": "T", "markdown": "Text"}
    assert (
        service.says(Answer(200, page))
        .client()
        .fetch("https://example.org/")
        .model_dump(include={"url", "title", "markdown"})
        == page
    )
    assert (service.requests[0].path, service.requests[0].body) == (
        "/tools/fetch",
        {"url": "https://example.org/"},
    )


async def test_kimi_code_fetch(service):
    page = (
        await service.says(Answer(200, "# 月之暗面\n\nText"))
        .client("kimi-code")
        .afetch("https://example.org/")
    )
    assert (page.url, page.title, page.markdown) == ("https://example.org/", "月之暗面", "# 月之暗面\n\nText")
    (request,) = service.requests
    assert (request.path, request.headers["Accept"]) == ("/fetch", "text/markdown")


NOT_OPEN = failure(403, "permission_denied_error", "The API you are accessing is not open")
ERRORS = [
    # provider, reply, exception, advice, whether it is tried again
    ("moonshot", failure(400, "invalid_request", "bad"), InvalidRequestError, "Change it", False),
    ("moonshot", failure(400, "invalid_url"), InvalidRequestError, "URL", False),
    ("moonshot", failure(400, "content_filter"), InvalidRequestError, "key is fine", False),
    ("moonshot", Answer(401), AuthenticationError, 'region="cn".*api_key argument.*127.0.0.1', False),
    ("moonshot", Answer(403), AuthenticationError, "suspended", False),
    ("moonshot", failure(403, "permission_denied_error"), AuthenticationError, "allowlist.*base_url", False),
    ("moonshot", NOT_OPEN, AuthenticationError, "not open to the account", False),
    ("moonshot", failure(403, "security_risk"), InvalidRequestError, "key is fine", False),
    ("moonshot", failure(404, "markdown_not_found"), InvalidRequestError, "no text", False),
    ("moonshot", failure(408, "client_canceled"), ServiceError, "Try again", True),
    ("moonshot", failure(429, "rate_limited", "project qps limit exceeded"), RateLimitError, "later", True),
    ("moonshot", failure(429, "rate_limited", "project concurrency limit"), RateLimitError, "later", True),
    ("moonshot", failure(429, "rate_limit_unavailable"), RateLimitError, "later", True),
    ("moonshot", failure(429, "rate_limit_reached_error"), RateLimitError, "later", True),
    ("moonshot", failure(429, "engine_overloaded_error"), RateLimitError, "later", True),
    ("moonshot", failure(429, "exceeded_current_quota_error"), QuotaExceededError, "Top it up", False),
    ("moonshot", failure(500, "internal_error"), ServiceError, "later", True),
    ("moonshot", failure(502, "upstream_failed"), ServiceError, "later", True),
    ("moonshot", failure(503, "server_unavailable"), ServiceError, "later", True),
    ("moonshot", Answer(504, HTML), ServiceError, r"HTTP 504; request", True),
    ("moonshot", Answer(307, "", {"Location": "/elsewhere"}), ServiceError, "never follow", False),
    ("kimi-code", failure(401, "", "invalid or may have expired"), AuthenticationError, "Renew", False),
    ("kimi-code", failure(401, "", "Invalid Authentication"), AuthenticationError, '"moonshot"', False),
    ("kimi-code", failure(402, "", "unable to verify your membership"), AuthenticationError, "plan", True),
    ("kimi-code", failure(403, "", "unable to verify your membership"), AuthenticationError, "plan", True),
    ("kimi-code", failure(403, "", "blocked for safety reasons"), InvalidRequestError, "key is fine", False),
    ("kimi-code", failure(403, "access_terminated_error"), AuthenticationError, "interactive", False),
    ("kimi-code", Answer(403, HTML), ServiceError, "firewall", False),
    ("kimi-code", failure(404, "", "method not found"), ConfigurationError, "base_url", False),
    ("kimi-code", failure(429, "", "reached your usage limit"), QuotaExceededError, "quota", False),
    ("kimi-code", failure(403, "access_terminated_error", "usage limit"), QuotaExceededError, "quota", False),
    ("kimi-code", failure(429, "", "credit balance is insufficient"), QuotaExceededError, "quota", False),
    ("kimi-code", failure(429, "", "Buy Extra Usage"), QuotaExceededError, "quota", False),
    ("kimi-code", failure(429, "", "too many requests"), RateLimitError, "later", True),
    ("kimi-code", failure(429, "", "concurrent request limit"), RateLimitError, "risk control.*Stop", False),
    ("kimi-code", failure(403, "", "Concurrent request limit"), RateLimitError, "appeal", False),
    ("kimi-code", failure(429, "", "The engine is overloaded"), RateLimitError, "later", True),
    ("kimi-code", failure(500, "server_error"), ServiceError, "is failing", True),
    ("kimi-code", Answer(499), ServiceError, "Try again", True),
    ("kimi-code", failure(500, "", "unauthenticated"), AuthenticationError, "disabled", False),
    ("kimi-code", Answer(502), ServiceError, "later", True),
    ("kimi-code", Answer(503), ServiceError, "later", True),
    ("kimi-code", Answer(504), ServiceError, "later", True),
]


@pytest.mark.parametrize(("provider", "reply", "exception", "advice", "again"), ERRORS)
def test_each_error_row(service, no_pauses, override, provider, reply, exception, advice, again):
    override(give_up_after=2)
    service.says(reply._replace(headers={**reply.headers, "X-Msh-Track-Id": "track-9"}))
    with pytest.raises(exception, match=advice) as caught:
        service.client(provider, max_retries=1).search("moon site:example.org")
    assert "request id track-9" in str(caught.value)
    assert (caught.value.status_code, caught.value.request_id) == (reply.status, "track-9")
    assert len(service.requests) == 1 + again


def test_kimi_code_404_is_no_results_for_a_search_and_an_error_for_a_fetch(service):
    client = service.says(failure(404, "", "The requested resource or content was not found")).client(
        "kimi-code"
    )
    assert client.search("moon").to_markdown() == "No results were found for this query."
    with pytest.raises(InvalidRequestError, match="page was not found"):
        client.fetch("https://example.org/")


def test_a_page_that_fails_is_retried_and_is_no_outage(service, sandbox, no_pauses):
    failed = failure(500, "", "The service failed to process the request")
    client = service.says(failed, failed, FOUND).client("kimi-code", max_retries=1, fallback=sandbox.client())
    with pytest.raises(ServiceError, match=r"could not read this page\. Try again later"):
        client.fetch("https://example.org/")
    assert (client.search("moon").provider, len(service.requests)) == ("kimi-code", 3)


def test_kimi_codes_empty_object_is_no_results(service):
    client = service.says(Answer(200, {})).client("kimi-code")
    assert (client.search("moon").results, client.usage.paid) == ([], 0)


@pytest.mark.parametrize(
    ("body", "kind"),
    [(b"%PDF-1.7", "text/markdown"), (b"RIFF", "image/webp"), (b"a\0b", "application/octet-stream")],
)
def test_a_fetched_body_that_is_not_text_is_an_error(service, body, kind):
    with pytest.raises(InvalidRequestError, match="not text"):
        service.says(Answer(200, body, {"Content-Type": kind})).client("kimi-code").fetch(
            "https://example.org/"
        )


@pytest.mark.parametrize("charset", ["gbk", "utf-16", "utf-8"])
def test_a_declared_charset_is_honoured_and_a_comment_is_no_title(service, charset):
    text = "```sh\n# 安装\n```\n\n# 月之暗面\n"
    service.says(Answer(200, text.encode(charset), {"Content-Type": f"text/markdown; charset={charset}"}))
    page = service.client("kimi-code").fetch("https://example.org/")
    assert (page.title, page.markdown) == ("月之暗面", text)


def test_more_than_five_sites_are_all_asked_for_and_paid_for_once(service):
    def first_site(request):
        return Answer(200, {"search_results": [{"url": f"https://{request.body['sites'][0]}/"}]})

    def only_the_first(request):
        return first_site(request) if "s0.org" in request.body["sites"] else Answer(400)

    client, filters = (
        service.says(only_the_first).client(),
        SearchFilters(sites=[f"s{i}.org" for i in range(7)]),
    )
    assert "Part of this search failed" in client.search("moon", filters=filters).note
    service.says(first_site)
    assert [r.url for r in client.search("moon", filters=filters).results] == [
        "https://s0.org/",
        "https://s5.org/",
    ]
    assert sorted(len(request.body["sites"]) for request in service.requests) == [2, 2, 5]
    assert client.usage.paid == 2


@pytest.mark.parametrize("provider", KIMI)
def test_only_the_unusable_row_is_skipped(service, provider):
    rows = [ROW, {"url": "https://e.org", "snippet": None, "title": 7}, {"title": "no address"}, None]
    results = service.says(Answer(200, {"search_results": rows})).client(provider).search("moon").results
    assert [(r.title, r.snippet) for r in results] == [("Moon", "About it."), ("7", "")]


@pytest.mark.parametrize("provider", KIMI)
@pytest.mark.parametrize(
    "body",
    [
        HTML,
        "",
        [],
        {"data": []},
        {"search_results": "x"},
        {"search_results": [{"link": "x"}]},
        "[" * 99_999,
    ],
    ids=lambda body: str(body)[:30],
)
def test_a_200_of_another_shape_is_an_error(service, provider, body):
    with pytest.raises(ServiceError, match="not what"):
        service.says(Answer(200, body)).client(provider).search("moon")
    assert len(service.requests) == 1


@pytest.mark.parametrize("provider", KIMI)
@pytest.mark.parametrize("body", [HTML, {"error": "x"}])
def test_a_fetched_200_of_another_shape_is_an_error(service, provider, body):
    with pytest.raises(ServiceError, match="not what"):
        service.says(Answer(200, body)).client(provider).fetch("https://example.org/")


@pytest.mark.parametrize("rows", [[], None])
def test_an_empty_list_is_no_results(service, rows):
    assert service.says(Answer(200, {"search_results": rows})).client().search("moon").results == []


def test_hostile_text_is_cleaned_at_the_boundary(service):
    row = {"url": "https://e.org/a b\n", "title": "月之\n暗面\x1b", "snippet": "a\0b\ud800c\x9b\u202e\r\nd"}
    (result,) = service.says(Answer(200, {"search_results": [row]})).client().search("q\0\ud800").results
    assert (result.url, result.title, result.snippet) == ("https://e.org/a%20b", "月之 暗面", "abc\nd")
    assert service.requests[0].body["text_query"] == "q"


@pytest.mark.parametrize("call_id", ["a\r\nX-Evil: 1", "调用 1", "\ud800", "x" * 9999])
def test_any_call_id_makes_a_legal_header(service, call_id):
    service.client("kimi-code").search("moon", call_id=call_id)
    sent = service.requests[0].headers
    assert "X-Evil" not in sent
    assert sent["X-Msh-Tool-Call-Id"].isascii()
    assert 0 < len(sent["X-Msh-Tool-Call-Id"]) <= 200


def test_kimi_codes_teaser_is_noted_as_no_page(service):
    row = {"url": "https://e.org/", "snippet": "The moon is round.", "content": "The moon is ro...Read more"}
    client = service.says(Answer(200, {"search_results": [row]})).client("kimi-code")
    assert "only extracts" in client.search("moon", include_content=True).note


RISK_CONTROL = failure(429, "", "You've reached your concurrent request limit")


def test_risk_control_stops_queued_and_later_calls(service):
    client = service.says(RISK_CONTROL).client("kimi-code", rate_limit=1)

    async def batch():
        return await asyncio.gather(*(client.asearch(f"q{i}") for i in range(200)), return_exceptions=True)

    assert all("risk control" in str(outcome) for outcome in asyncio.run(batch()))
    with pytest.raises(RateLimitError, match="risk control"):
        service.client("kimi-code").fetch("https://example.org/")
    assert (len(service.requests), client.usage.paid) == (1, 0)


def test_under_risk_control_a_fallback_answers_and_no_probe_goes_out(service, sandbox, override):
    override(first_probe=0)
    client = service.says(RISK_CONTROL).client("kimi-code", fallback=sandbox.client())
    assert {client.search(query).provider for query in ("with", "while", "try")} == {"moonshot"}
    assert len(service.requests) == 1


def test_the_suspension_for_risk_control_ends(service, override):
    override(suspension=0)
    client = service.says(RISK_CONTROL, FOUND).client("kimi-code")
    with pytest.raises(RateLimitError, match="risk control"):
        client.search("moon")
    assert client.search("moon").results
