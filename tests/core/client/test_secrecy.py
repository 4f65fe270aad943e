"""A key appears in no error, log, repr or observation, even when the service repeats it."""

import asyncio
import logging
import pickle
import traceback

import pytest

from kimisearch import KimiSearchClient, KimiSearchError, Provider, Request
from tests.support import KEY, ROW, Answer, failure


@pytest.mark.parametrize(
    "reply",
    [
        failure(401, "", f"Bad key {KEY} for gateway-token"),
        failure(503, "", "x" * 285 + KEY),
        failure(429, "", KEY, X_Msh_Track_Id=KEY),
        Answer(400, f'{{"message": "\\u0073{KEY[1:]}"}}'),
        Answer(200, f"<html>{KEY}"),
        Answer(200, "x", {f"Bad Name {KEY}": "x"}),
    ],
)
def test_errors_and_logs(service, caplog, no_pauses, reply):
    caplog.set_level(logging.DEBUG, "kimisearch")
    client = service.says(reply).client(timeout=0.5, headers={"X-Gateway": "Bearer gateway-token"})
    with pytest.raises(KimiSearchError) as caught:
        client.search("q")
    error = caught.value
    shown = f"{traceback.format_exception(error)} {vars(error)} {caplog.text} {client} {vars(client)}"
    assert KEY[:12] not in shown
    assert "gateway-token" not in shown


def test_results(service):
    response = (
        service.says(Answer(200, {"search_results": [{**ROW, "snippet": f"Hi {KEY}"}]})).client().search("q")
    )
    assert response.results[0].snippet == "Hi ***"


def test_a_pickle_does_not_carry_a_key_from_the_environment(keyed):
    assert b"sk-from-the-environment" not in pickle.dumps(KimiSearchClient())


@pytest.mark.parametrize("key", [KEY, KEY.strip], ids=["value", "function"])
def test_a_pickled_key_goes_where_it_went_before(keyed, service, monkeypatch, key):
    pickled = pickle.dumps(KimiSearchClient(api_key=key))
    monkeypatch.setenv("MOONSHOT_BASE_URL", service.url)
    assert pickle.loads(pickled).search("class").results
    assert service.requests == []


def test_a_kimi_key_does_not_follow_a_provider_named_elsewhere(monkeypatch):
    monkeypatch.setenv("KIMISEARCH_PROVIDER", "brave")
    with pytest.raises(KimiSearchError, match="KIMISEARCH_PROVIDER would send it to brave"):
        KimiSearchClient(api_key=KEY)


def test_plain_words_in_a_header_are_not_blanked_out(service):
    with pytest.raises(KimiSearchError, match="no such search service"):
        service.says(Answer(404)).client(headers={"X-Title": "My search service"}).search("q")


def as_reported(call, kind=KimiSearchError):
    """What an error reporter sees: every chained error, with the locals of every frame."""
    with pytest.raises(kind) as caught:
        call()
    error, seen = caught.value, []
    while error:
        seen += traceback.TracebackException.from_exception(error, capture_locals=True).format(chain=False)
        error = error.__cause__ or error.__context__
    return "".join(seen)


def leaking_function():
    secret = KEY
    raise ValueError(secret)


@pytest.mark.parametrize(
    "reply", [Answer(401), Answer(200, f"<html>{KEY}"), None], ids=["401", "html", "drop"]
)
@pytest.mark.parametrize("key", [KEY, lambda: KEY, lambda: f"{KEY} x", leaking_function], ids=range(4))
def test_no_frame_or_chained_error_of_a_failed_call_holds_a_secret(service, reply, key):
    client = service.says(reply).client(api_key=key, max_retries=0, headers={"X-Gateway": "gateway-token"})
    seen = as_reported(lambda: client.search("q")) + as_reported(
        lambda: asyncio.run(client.afetch("https://e.org"))
    )
    assert KEY not in seen
    assert "gateway-token" not in seen


@pytest.mark.parametrize(
    "build",
    [
        lambda: KimiSearchClient(api_key=f"{KEY} x"),
        lambda: KimiSearchClient(api_key=KEY, timeout=0),
        lambda: KimiSearchClient(api_key="a", headers={"X-Key": f"{KEY}\n."}),
        lambda: KimiSearchClient(api_key="a", store=f"mysql://me:{KEY}@e.org"),
    ],
)
def test_no_frame_of_a_failed_constructor_holds_a_secret(build):
    assert KEY not in as_reported(build)


@pytest.mark.parametrize("method", ["bills", "limit"])
def test_no_frame_holds_a_secret_when_a_providers_own_code_fails(service, method):
    def fail(*arguments, **options):
        raise ZeroDivisionError

    class Plain(Provider):
        name = "plain"

        def search_request(self, search):
            return Request("GET", "/search")

        def read_search(self, reply):
            return []

    faulty = type("Faulty", (Plain,), {method: fail})()
    client = service.says(failure(429)).client(faulty, headers={"X-Gateway": "gateway-token"})
    seen = as_reported(lambda: client.search("q"), ZeroDivisionError)
    assert KEY not in seen
    assert "gateway-token" not in seen
