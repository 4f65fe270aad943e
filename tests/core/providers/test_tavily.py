"""Literal requests and replies of Tavily, and what its own SDK sends to the same server."""

import pickle
from datetime import date

import pytest
from tavily import TavilyClient

from kimisearch import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    KimiSearchClient,
    QuotaExceededError,
    RateLimitError,
    SearchFilters,
    ServiceError,
    UnreadablePageError,
)
from kimisearch.tools import FetchTool, SearchTool
from tests.core.test_mcp import server
from tests.support import KEY, Answer, command, log_in

TAVILY_KEY = "tvly-dev-0123456789abcdef"
URL = "https://example.org/moon"
HIT = {"title": "Moon", "url": URL, "content": "It is round.", "raw_content": None, "score": 0.9}
FOUND = Answer(200, {"query": "moon", "results": [HIT]})
PAGE = Answer(200, {"results": [{"url": URL, "raw_content": "# Moon\n\nIt is far."}], "failed_results": []})
NO_PAGE = Answer(200, {"results": [], "failed_results": [{"url": URL, "error": "Failed to fetch url"}]})
with_and_without_a_key = pytest.mark.parametrize("key", [TAVILY_KEY, None])


def tavily(service, key=TAVILY_KEY, **options):
    return service.client("tavily", api_key=key, **options)


def refusal(seconds, status=429):
    error = {"code": "hourly_cap_reached", "message": "Slow down.", "retry_after_seconds": seconds}
    return Answer(status, {"error": error})


def essentials(request):
    headers = [request.headers[name] for name in ("Authorization", "X-Tavily-Access-Mode", "Content-Type")]
    return request.method, request.path, request.body, headers


@pytest.fixture
def named(service, monkeypatch):
    """The service as Tavily, named by the environment."""
    monkeypatch.setenv("KIMISEARCH_PROVIDER", "tavily")
    monkeypatch.setenv("KIMISEARCH_BASE_URL", service.url)
    return service.says(lambda request: PAGE if request.path == "/extract" else FOUND)


@with_and_without_a_key
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"limit": 3}, {"max_results": 3}),
        ({"limit": 7, "include_content": True}, {"max_results": 7, "include_raw_content": "markdown"}),
        (
            {"filters": SearchFilters(sites=["example.org"], exclude_sites=["old.example.org"])},
            {"max_results": 20, "include_domains": ["example.org"], "exclude_domains": ["old.example.org"]},
        ),
        (
            {"filters": SearchFilters(after=date(2026, 1, 1), before=date(2026, 1, 31))},
            {
                "max_results": 20,
                "start_date": "2026-01-01",
                "end_date": "2026-01-31",
                "filter_by_published_date": True,
            },
        ),
    ],
)
def test_a_search_is_the_request_that_the_sdk_sends(service, key, ours, theirs):
    service.says(Answer(200, {"results": [HIT | {"published_date": "2026-01-06"}]}))
    assert tavily(service, key).search("月 moon", **ours).results[0].snippet == "It is round."
    with TavilyClient(key, api_base_url=service.url) as sdk:
        sdk.search("月 moon", include_published_date=True, **theirs)
    sent, expected = map(essentials, service.requests)
    assert sent == expected


@with_and_without_a_key
def test_a_fetch_is_the_request_that_the_sdk_sends(service, key):
    page = tavily(service.says(PAGE), key).fetch(URL)
    assert (page.url, page.title, page.markdown) == (URL, "Moon", "# Moon\n\nIt is far.")
    with TavilyClient(key, api_base_url=service.url) as sdk:
        sdk.extract([URL], format="markdown")
    sent, expected = map(essentials, service.requests)
    assert sent == expected


def test_a_result_has_its_page_and_its_day(service):
    row = HIT | {"raw_content": "It is far.", "published_date": "Tue, 06 Jan 2026 17:00:00 GMT"}
    client = tavily(service.says(Answer(200, {"results": [row]})))
    (result,) = client.search("moon", include_content=True).results
    assert (result.title, result.content, result.date) == ("Moon", "It is far.", "2026-01-06")


DATED = HIT | {"url": f"{URL}/new", "published_date": "Sat, 05 Dec 2026 17:00:00 GMT"}


@with_and_without_a_key
def test_results_are_dated_and_within_the_dates_even_if_the_options_are_ignored(service, key):
    old = HIT | {"url": f"{URL}/old", "published_date": "2014-03-01"}
    service.says(Answer(200, {"results": [HIT, old, DATED]}))
    response = tavily(service, key).search("moon after:2026-12-01")
    assert [result.date for result in response.results] == ["2026-12-05"]
    assert "1 undated, 1 outside the dates" in response.note
    assert service.requests[0].body == {
        "query": "moon",
        "max_results": 20,
        "start_date": "2026-12-01",
        "include_published_date": True,
        "filter_by_published_date": True,
    }


@pytest.mark.parametrize(
    ("key", "refused"),
    [
        (None, Answer(400, {"error": {"code": "unsupported", "message": "Not without a key."}})),
        (None, Answer(422, {"detail": [{"msg": "Extra inputs are not permitted"}]})),
        (TAVILY_KEY, Answer(422, {"detail": [{"loc": ["body", "include_published_date"], "msg": "Extra"}]})),
    ],
)
def test_date_options_that_are_refused_are_left_out_from_then_on(service, key, refused):
    found = Answer(200, {"results": [HIT, DATED]})
    client = tavily(
        service.says(lambda request: refused if "include_published_date" in request.body else found), key
    )
    assert len(client.search("moon").results) == 2
    response = client.search("moon after:2026-12-01")
    assert ([result.date for result in response.results], len(service.requests)) == (["2026-12-05"], 3)
    assert "1 undated" in response.note


def test_a_bad_keyless_query_has_tavilys_words_and_does_not_end_the_dates(service):
    bad = Answer(400, {"detail": {"error": "Query is too long."}})
    client = tavily(service.says(bad, bad, FOUND), None)
    with pytest.raises(InvalidRequestError, match="too long"):
        client.search("long")
    client.search("moon")
    assert service.requests[2].body["include_published_date"] is True


def test_a_single_day_ends_on_the_next_because_tavily_refuses_equal_dates(service):
    day = date(2026, 1, 31)
    tavily(service.says(FOUND)).search("moon", filters=SearchFilters(after=day, before=day))
    body = service.requests[0].body
    assert (body["start_date"], body["end_date"]) == ("2026-01-31", "2026-02-01")


def test_no_request_names_more_sites_than_tavily_takes(service):
    sites, excluded = [f"s{i}.example" for i in range(301)], [f"x{i}.example" for i in range(151)]
    tavily(service.says(FOUND)).search("moon", filters=SearchFilters(sites=sites, exclude_sites=excluded))
    sizes = [(len(r.body["include_domains"]), len(r.body["exclude_domains"])) for r in service.requests]
    assert sorted(sizes) == [(1, 150), (300, 150)]


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, InvalidRequestError),
        (401, AuthenticationError),
        (432, QuotaExceededError),
        (433, QuotaExceededError),
        (500, ServiceError),
    ],
)
def test_an_error_has_its_kind_and_tavilys_words_and_is_free(service, status, error):
    client = tavily(service.says(Answer(status, {"detail": {"error": "Its own words."}})), max_retries=0)
    with pytest.raises(error, match="Its own words"):
        client.search("moon")
    assert (len(service.requests), client.usage.paid) == (1, 0)


@pytest.mark.parametrize("body", ["<html>Sign in</html>", {}, [], {"results": "none"}])
def test_a_reply_of_another_shape_is_an_error_and_is_free(service, body):
    client = tavily(service.says(Answer(200, body)))
    for call in (client.search, client.fetch):
        with pytest.raises(ServiceError, match="not what tavily sends"):
            call(URL)
    assert client.usage.paid == 0


def test_an_empty_search_and_a_page_are_billed_and_a_failed_page_is_not(service):
    client = tavily(service.says(Answer(200, {"query": "moon", "results": []}), NO_PAGE, PAGE))
    client.search("moon")
    with pytest.raises(UnreadablePageError, match="Failed to fetch url"):
        client.fetch(f"{URL}/gone")
    client.fetch(URL)
    assert (client.usage.paid, client.usage.cost) == (2, 0.0096)


def test_keyless_calls_are_free_even_in_a_copy_of_the_client(service):
    client = pickle.loads(pickle.dumps(tavily(service.says(FOUND), None, max_paid_calls=0)))
    assert client.search("moon").results
    assert (client.usage.paid, client.usage.cost) == (0, 0)


@pytest.mark.parametrize(
    ("key", "answer"),
    [
        (None, refusal(0.6)),
        (None, refusal(0.6, 403)),
        (TAVILY_KEY, Answer(429, {"detail": {"error": "Too fast."}}, {"Retry-After": "0.6"})),
    ],
)
def test_a_short_wait_is_kept(service, key, answer):
    assert tavily(service.says(answer, FOUND), key).search("moon").results
    refused, served = service.requests
    assert served.at - refused.at >= 0.6


@pytest.mark.parametrize("seconds", [None, "soon", -1, float("nan")])
def test_a_keyless_refusal_with_no_usable_wait_is_tried_again(service, seconds):
    assert tavily(service.says(refusal(seconds), FOUND), None).search("moon").results


def test_a_long_keyless_wait_is_an_error_that_holds_for_later_calls(service, no_pauses):
    client = tavily(service.says(refusal(3000)), None)
    for query in ("moon", "sun"):
        with pytest.raises(RateLimitError, match=r"keyless limit.*TAVILY_API_KEY.* \d{3} s"):
            client.search(query)
    assert len(service.requests) == 1


def test_as_a_fallback_it_gets_nothing_that_is_kimis(keyed, service, home):
    (home / "config.toml").write_text('[headers]\nX-Gateway-Key = "for-kimi"')
    keyed.fail(402)
    client = KimiSearchClient(fallback=tavily(service.says(FOUND), None))
    assert client.search("moon").provider == "tavily"
    (request,) = service.requests
    assert (request.headers["Authorization"], request.headers["X-Gateway-Key"]) == (None, None)


def test_kimis_variables_and_login_are_not_its_key_or_address(keyed, monkeypatch):
    monkeypatch.setenv("KIMI_API_KEY", KEY)
    monkeypatch.setenv("KIMISEARCH_PROVIDER", "tavily")
    assert log_in(keyed.base_url()).exit_code == 0
    said = command("doctor").output
    assert "none, so the keyless mode is used" in said
    assert KimiSearchClient().base_url == "https://api.tavily.com"


@pytest.mark.parametrize("key", [KEY, "sk-kimi-0123456789", lambda: KEY])
def test_a_kimi_key_is_not_sent_even_when_it_is_given(service, key):
    with pytest.raises(ConfigurationError, match="looks like Kimi's"):
        tavily(service, key).search("moon")
    assert not service.requests


@pytest.mark.parametrize("key", [TAVILY_KEY, lambda: TAVILY_KEY])
def test_its_key_is_not_sent_to_kimi(service, key):
    with pytest.raises(ConfigurationError, match='provider="tavily"') as caught:
        KimiSearchClient(api_key=key, base_url=service.url).search("moon")
    assert TAVILY_KEY not in str(caught.value)
    assert "KIMISEARCH_PROVIDER=tavily" in log_in(service.url, key=TAVILY_KEY).stderr
    assert not service.requests


def test_its_key_alone_does_not_select_it_and_the_error_says_how_to(monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", TAVILY_KEY)
    with pytest.raises(ConfigurationError, match=r"No Kimi key.*KIMISEARCH_PROVIDER=tavily"):
        KimiSearchClient()


async def test_one_variable_gives_the_tools_the_command_and_mcp_results_with_no_key(named):
    assert "It is round." in SearchTool(KimiSearchClient()).run({"query": "moon"}).text
    assert "It is far." in FetchTool(KimiSearchClient()).run({"url": URL}).text
    assert "It is round." in command("search", "moon").stdout
    assert "It is far." in command("fetch", URL).stdout
    async with server() as client:
        assert "It is round." in (await client.call_tool("kimi_search", {"query": "moon"})).content[0].text
        assert "It is far." in (await client.call_tool("kimi_fetch", {"url": URL})).content[0].text
    assert {request.headers["X-Tavily-Access-Mode"] for request in named.requests} == {"keyless"}


def test_doctor_with_no_key_names_the_mode_and_sends_only_the_search_that_is_asked_for(named):
    done = command("doctor")
    assert (done.exit_code, "keyless mode" in done.stdout, named.requests) == (0, True, [])
    assert "It found" in command("doctor", "--search").stdout


def test_doctor_checks_a_key_for_free(named, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", TAVILY_KEY)
    named.says(Answer(200, {"key": {"usage": 3}, "account": {"plan_usage": 150, "plan_limit": 1000}}))
    assert "150 of the plan's 1000 credits" in command("doctor").stdout
    assert [(request.method, request.path) for request in named.requests] == [("GET", "/usage")]
    named.says(Answer(401, {"detail": {"error": "Unauthorized"}}))
    done = command("doctor")
    assert (done.exit_code, "TAVILY_API_KEY" in done.stderr) == (1, True)
