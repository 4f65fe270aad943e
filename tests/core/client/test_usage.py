import asyncio
import gc
import logging
import pickle
from contextlib import suppress

import pytest

from kimisearch import (
    InvalidRequestError,
    KimiSearchClient,
    QuotaExceededError,
    SearchFilters,
    ServiceError,
    Usage,
)
from kimisearch.tools import client_for
from tests.support import FOUND, KEY, Answer, arun, eventually, failure, settled


def test_usage_counts_each_kind_of_call_at_its_price(sandbox):
    client = sandbox.client()
    assert client.usage == Usage()
    url = client.search("class").results[0].url
    client.search("class")
    client.search("loop", filters=SearchFilters(sites=["python.example"]))
    client.search("zzzz")
    client.fetch(url)
    with pytest.raises(InvalidRequestError):
        client.fetch("https://gone.example")
    assert client.usage == Usage(paid=3, cached=1, failed=1, cost=0.007)


async def test_calls_at_once_never_pass_the_limit_and_free_ones_do_not_use_it(service):
    service.says(failure(400), Answer(200, {"search_results": []}), FOUND)
    client = service.client(max_paid_calls=5)
    outcomes = await asyncio.gather(*(client.asearch(f"q{i}") for i in range(30)), return_exceptions=True)
    assert len(service.requests) == 7
    assert sum(isinstance(outcome, QuotaExceededError) for outcome in outcomes) == 23
    assert client.usage.paid == 5
    assert (await client.asearch(service.requests[-1].body["text_query"])).cached


def test_the_limit_covers_the_fallback_and_is_no_reason_to_use_it(service, sandbox):
    client = service.says(Answer(402)).client(max_paid_calls=1, fallback=sandbox.client())
    client.search("class")
    with pytest.raises(QuotaExceededError, match="max_paid_calls"):
        client.search("loop")
    assert (client.usage.paid, len(sandbox.requests)) == (1, 1)


async def test_one_clients_limit_is_not_anothers_error(service):
    spent, other = service.client(max_paid_calls=0), service.client()
    refused, answered = await asyncio.gather(spent.asearch("q"), other.asearch("q"), return_exceptions=True)
    assert isinstance(refused, QuotaExceededError)
    assert answered.results


def test_each_call_logs_one_line_without_its_query(service, caplog):
    caplog.set_level(logging.DEBUG, "kimisearch")
    client = service.client()
    for _ in range(2):
        client.search("private")
    assert [message.partition(" in ")[0] for message in caplog.messages] == [
        "search answered by moonshot",
        "search cached from moonshot",
    ]
    assert "private" not in caplog.text


@pytest.mark.parametrize("how", ["built", "unpickled", "with a new key function"])
def test_the_limit_holds_for_a_tool_that_is_made_for_each_request(keyed, monkeypatch, how):
    monkeypatch.setenv("KIMISEARCH_MAX_PAID_CALLS", "3")
    pickled = pickle.dumps(KimiSearchClient())
    make = {
        "built": lambda: client_for(None, None),
        "unpickled": lambda: pickle.loads(pickled),
        "with a new key function": lambda: client_for(None, lambda: KEY),
    }[how]
    for i in range(12):
        with suppress(QuotaExceededError):
            make().search(f"class {i}")
        gc.collect(0)
    assert len(keyed.requests) == make().usage.paid == 3


def test_a_request_that_timed_out_after_it_was_sent_is_paid(service, hung):
    client = service.says(hung).client(timeout=1.5, max_paid_calls=2)
    for i, error in enumerate((ServiceError, ServiceError, QuotaExceededError)):
        with pytest.raises(error):
            client.search(f"q{i}")
    eventually(lambda: len(service.requests) == client.usage.paid == 2)


def test_each_silent_try_is_paid(service, hung, no_pauses, override):
    override(least_silence=0)
    client = service.says(hung, FOUND).client(timeout=4)
    assert client.search("q").results
    assert client.usage.paid == 2


async def test_a_call_that_is_cancelled_is_paid_only_if_it_was_sent(service, hung):
    client = service.says(hung).client(rate_limit=0.01)
    calls = [asyncio.create_task(client.asearch(query)) for query in "ab"]
    await asyncio.to_thread(eventually, lambda: service.requests)
    for call in calls:
        call.cancel()
    await asyncio.gather(*calls, return_exceptions=True)
    await asyncio.to_thread(eventually, lambda: client.usage.paid)
    await settled()
    assert client.usage == Usage(paid=1, cost=0.002)


@pytest.mark.parametrize(
    "lost", [None, Answer(200, "not gzip", {"Content-Encoding": "gzip"})], ids=["dropped", "garbled"]
)
def test_a_reply_that_is_lost_is_paid(service, no_pauses, lost):
    client = service.says(lost).client(max_paid_calls=2)
    for i in range(4):
        with pytest.raises((ServiceError, QuotaExceededError)):
            client.search(f"q{i}")
    assert len(service.requests) == client.usage.paid == 2


def test_a_reply_that_is_lost_on_a_kept_connection_is_paid(service):
    client = service.says(FOUND, None, FOUND).client()
    assert client.search("a").results
    assert client.search("b").results
    assert len(service.requests) == client.usage.paid == 3


def test_a_request_that_found_no_server_is_free(service):
    client = service.client(max_retries=0)
    service.close()
    with pytest.raises(ServiceError):
        client.search("q")
    assert client.usage == Usage(failed=1)


async def test_one_clients_limit_is_not_the_error_of_another_with_the_same_fallback(service, sandbox):
    spare = sandbox.client()
    spent = service.client("searxng", max_paid_calls=0, fallback=spare)
    url = spare.search("class").results[0].url

    async def at_once():
        return await asyncio.gather(spent.afetch(url), spare.afetch(url), return_exceptions=True)

    refused, page = await arun(at_once())
    assert isinstance(refused, QuotaExceededError)
    assert page.markdown


async def test_waiting_at_the_limit_for_queued_calls_is_no_time_out_and_no_outage(service, sandbox, caplog):
    client = service.client(max_paid_calls=2, rate_limit=0.4, timeout=2, fallback=sandbox.client())
    outcomes = await asyncio.gather(*(client.asearch(query) for query in "abc"), return_exceptions=True)
    assert [type(outcome).__name__ for outcome in outcomes[:2]] == ["SearchResponse"] * 2
    assert isinstance(outcomes[2], QuotaExceededError)
    assert "Asking the fallback" not in caplog.text
