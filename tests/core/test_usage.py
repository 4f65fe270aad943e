import asyncio
import logging

import pytest

from kimisearch import InvalidRequestError, QuotaExceededError, SearchFilters, Usage
from tests.support import FOUND, Answer, failure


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
