"""Literal requests and replies of the Brave Search API."""

import asyncio
import time
from datetime import date

import pytest

from kimisearch import AuthenticationError, InvalidRequestError, QuotaExceededError, SearchFilters
from tests.support import KEY, Answer

URL = "https://example.org/moon"
HIT = {
    "title": "Moon",
    "url": URL,
    "description": "It&#x27;s round.",
    "page_age": "2026-01-02T03:04:05",
    "extra_snippets": ["One.", "Two."],
    "profile": {"name": "Example"},
}
WEB = Answer(200, {"type": "search", "web": {"results": [HIT]}})
CONTEXT = Answer(
    200,
    {
        "grounding": {"generic": [{"url": URL, "title": "Moon", "snippets": ["A &lt; B.", '{"km": 3474}']}]},
        "sources": {
            URL: {"age": ["Friday, January 2, 2026", "2026-01-02", "1 year ago"], "snippet": "Round."}
        },
    },
)
NOT_IN_PLAN = Answer(400, {"error": {"code": "OPTION_NOT_IN_PLAN"}})
FILTERS = SearchFilters(
    sites=["example.org"], exclude_sites=["old.example.org"], after=date(2026, 1, 1), before=date(2026, 1, 31)
)


def test_a_search(service):
    response = service.says(WEB).client("brave").search("moon", filters=FILTERS)
    assert response.to_markdown() == f"Title: Moon\nDate: 2026-01-02\nURL: {URL}\nSummary: It's round.\n\n"
    (request,) = service.requests
    assert (request.method, request.path) == ("GET", "/web/search")
    assert (request.headers["X-Subscription-Token"], request.headers["Authorization"]) == (KEY, None)
    assert request.body == {
        "q": "moon site:example.org",
        "count": "20",
        "text_decorations": "false",
        "freshness": "2026-01-01to2026-01-31",
    }


def test_content_is_one_request_to_llm_context(service):
    client = service.says(CONTEXT).client("brave")
    assert client.search("moon", include_content=True, filters=FILTERS).to_markdown() == (
        f'Title: Moon\nDate: 2026-01-02\nURL: {URL}\nSummary: Round.\n\nA < B.\n\n{{"km": 3474}}\n\n'
    )
    (request,) = service.requests
    assert (request.path, request.body["q"], client.usage.paid) == ("/llm/context", "moon", 1)
    assert request.body["goggles"] == "$discard\n$site=example.org\n$discard,site=old.example.org"
    assert request.body["freshness"] == "2026-01-01to2026-01-31"


@pytest.mark.parametrize("sources", [None, {}, {URL: {"age": None}}, {URL: {"age": []}}])
def test_llm_context_without_metadata(service, sources):
    client = service.says(Answer(200, CONTEXT.body | {"sources": sources})).client("brave")
    (result,) = client.search("moon", include_content=True).results
    assert (result.date, result.snippet) == ("", "A < B.")


@pytest.mark.parametrize("refusal", [NOT_IN_PLAN, Answer(403)])
def test_a_plan_without_llm_context_gets_extracts_and_is_not_asked_again(service, refusal):
    service.says(refusal, WEB)
    for query in ("moon", "tides"):
        response = service.client("brave").search(query, include_content=True)
        assert response.results[0].content == "One.\n\nTwo."
        assert response.note == "[Full pages are not available from brave; these are only extracts.]"
    assert [request.path for request in service.requests] == ["/llm/context", "/web/search", "/web/search"]
    assert service.requests[-1].body["extra_snippets"] == "true"


def test_a_plan_without_extra_snippets_still_gets_results(service):
    client = service.says(NOT_IN_PLAN, NOT_IN_PLAN, WEB).client("brave")
    assert client.search("moon", include_content=True).results
    assert "extra_snippets" not in service.requests[-1].body
    assert client.usage.paid == 1


def test_entities_are_decoded_in_every_field(service):
    hit = {
        "title": "Q&amp;A",
        "url": "https://e.org/?a=1&amp;b=2&copy=3",
        "extra_snippets": ["&quot;Hi&quot;"],
        "profile": {"name": "AT&amp;T"},
    }
    client = service.says(NOT_IN_PLAN, Answer(200, {"web": {"results": [hit]}})).client("brave")
    (r,) = client.search("q", include_content=True).results
    assert (r.title, r.url, r.content, r.site_name) == (
        "Q&A",
        "https://e.org/?a=1&b=2&copy=3",
        '"Hi"',
        "AT&T",
    )


@pytest.mark.parametrize(
    "body", [{"type": "search"}, {}, {"sources": {}}, {"grounding": {"generic": []}, "sources": {}}]
)
def test_no_results(service, body):
    assert service.says(Answer(200, body)).client("brave").search("moon", include_content=True).results == []


@pytest.mark.parametrize("longest", ["x" * 600, "a " * 75])
def test_a_long_query_is_refused_before_it_is_sent(service, longest):
    client = service.says(WEB).client("brave")
    client.search(longest)
    with pytest.raises(InvalidRequestError, match="600 characters and 75 words"):
        client.search(longest + "x")
    assert len(service.requests) == 1


def test_sites_that_do_not_fit_one_query_are_all_asked_for(service):
    sites = [f"site{i}.example" for i in range(40)]
    service.says(WEB).client("brave").search("moon", filters=SearchFilters(sites=sites))
    asked = [word for request in service.requests for word in request.body["q"].split() if "site:" in word]
    assert (len(service.requests), sorted(asked)) == (2, sorted(f"site:{site}" for site in sites))


@pytest.mark.parametrize(
    ("status", "code", "exception"),
    [
        (422, "SUBSCRIPTION_TOKEN_INVALID", AuthenticationError),
        (400, "OPTION_NOT_IN_PLAN", InvalidRequestError),
        (429, "QUOTA_LIMITED", QuotaExceededError),
        (402, "", QuotaExceededError),
    ],
)
def test_errors(service, status, code, exception):
    with pytest.raises(exception, match="said so"):
        service.says(Answer(status, {"error": {"code": code, "detail": "said so"}})).client("brave").search(
            "q"
        )
    assert len(service.requests) == 1


def test_rate_headers_are_pairs_with_a_relative_reset(service):
    headers = {"X-RateLimit-Limit": "1, 2000", "X-RateLimit-Reset": "1, 1419704"}
    client = service.says(Answer(429, {"error": {"code": "RATE_LIMITED"}}, headers), WEB).client("brave")
    assert client.search("moon").results
    assert service.requests[1].at - service.requests[0].at >= 1


def test_empty_searches_are_paid_and_stop_at_the_cap(service):
    client = service.says(Answer(200, {"type": "search"})).client("brave", max_paid_calls=2)
    assert [client.search(query).results for query in "ab"] == [[], []]
    for query in "cdefghij":
        with pytest.raises(QuotaExceededError, match="max_paid_calls"):
            client.search(query)
    assert (len(service.requests), client.usage.paid, client.usage.cost) == (2, 2, 0.01)


def test_a_plain_search_does_not_get_the_refusal_of_one_with_content(service):
    def by_the_plan(request):
        time.sleep(0.1)
        return NOT_IN_PLAN if request.path == "/llm/context" else WEB

    client = service.says(by_the_plan).client("brave")

    async def both():
        return await asyncio.gather(client.asearch("moon", include_content=True), client.asearch("moon"))

    full, plain = asyncio.run(both())
    assert (full.results[0].content, plain.results[0].snippet) == ("One.\n\nTwo.", "It's round.")


@pytest.mark.parametrize(
    ("altered", "note"),
    [
        ("moon", '[Brave changed the spelling of the query, and searched for "moon".]'),
        ("a]\n[b", '[Brave changed the spelling of the query, and searched for "a) (b".]'),
        ("mooon", ""),
        (None, ""),
    ],
)
def test_a_respelt_query_is_told(service, altered, note):
    reply = Answer(200, WEB.body | {"query": {"original": "mooon", "altered": altered}})
    assert service.says(reply).client("brave").search("mooon").note == note


def test_a_reply_with_only_news(service):
    (result,) = service.says(Answer(200, {"news": {"results": [HIT]}})).client("brave").search("moon").results
    assert (result.url, result.date) == (URL, "2026-01-02")


def test_a_reply_without_grounding_gives_its_sources(service):
    client = service.says(Answer(200, {"sources": CONTEXT.body["sources"]})).client("brave")
    (result,) = client.search("moon", include_content=True).results
    assert (result.url, result.snippet, result.content) == (URL, "Round.", "")


def test_a_422_gives_its_detail_and_is_free(service):
    error = {"code": "VALIDATION", "detail": "Unable to validate request parameter(s)"}
    client = service.says(Answer(422, {"error": error})).client("brave")
    with pytest.raises(InvalidRequestError, match="Unable to validate"):
        client.search("moon")
    assert client.usage.paid == 0
