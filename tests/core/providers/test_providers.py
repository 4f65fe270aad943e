"""A user's own provider, and fallback between providers."""

import pickle

import pytest

from kimisearch import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    KimiSearchClient,
    Provider,
    QuotaExceededError,
    Request,
    ServiceError,
    UnreadablePageError,
)
from tests.support import KEY, Answer, failure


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
def test_fallback_answers_and_is_not_paid_twice(service, sandbox, no_pauses, reply, override):
    override(give_up_after=2)
    client = service.says(reply).client(fallback=sandbox.client("kimi-code"))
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


def test_a_fault_in_a_users_provider_is_reported_without_the_key(service):
    class Faulty(Wiki):
        def read_search(self, reply):
            return getattr(reply, KEY)

    with pytest.raises(ServiceError, match=r"not what wiki sends.*AttributeError: ") as raised:
        service.client(Faulty()).search("a")
    assert "no attribute '***'" in str(raised.value)


class Reader(Wiki):
    """It reports a page that it could not read with status 200, and charges for an empty search."""

    def fetch_request(self, url):
        return Request("POST", "/extract", json={"urls": [url]})

    def read_page(self, reply, url):
        raise UnreadablePageError("The wiki could not read this page.")

    def bills(self, reply, *, is_empty):
        return reply.json() == []


def test_a_users_provider_can_say_that_a_page_is_unreadable(service, sandbox):
    client = service.says(Answer(200, {"failed": 1})).client(Reader(), fallback=sandbox.client())
    with pytest.raises(UnreadablePageError, match="wiki could not read"):
        client.fetch("https://example.org/")
    assert (len(service.requests), len(sandbox.requests), client.usage.paid) == (1, 0, 0)


def test_a_users_provider_says_what_it_bills(service):
    client = service.says(Answer(200, [])).client(Reader())
    assert (client.search("moon").results, client.usage.paid) == ([], 1)
