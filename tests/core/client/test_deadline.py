"""A call has one deadline, which only the wait for a turn puts off."""

import asyncio
import time
from collections import Counter
from contextvars import ContextVar

import pytest

from kimisearch import RateLimitError, SearchFilters, ServiceError
from kimisearch.tools import FetchTool, Loader
from tests.support import FOUND, KEY, ROW, Answer, eventually, failure, filler, inside

PAGE = Answer(200, {"markdown": "Text."})


async def test_waiting_for_anothers_request_counts_against_ones_own_time(service, hung, override):
    override(too_little_time=0.5)  # A busy machine starts some of the calls later than the first.
    service.says(hung)
    calls = (service.client(timeout=2).asearch("q") for _ in range(6))
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert all(isinstance(one, ServiceError) and "timed out after 2 s" in str(one) for one in outcomes)
    assert len(service.requests) == 1


async def test_only_the_time_that_another_call_is_queued_is_free():
    theirs, ours = inside("deadline")(30), inside("deadline")(30)

    async def request():
        with theirs.queued():
            await asyncio.sleep(0)
        await asyncio.sleep(0.05)

    flight = inside("flight")(None, asyncio.create_task(request()), None, theirs)
    await asyncio.sleep(0)
    assert theirs.is_stopped
    await flight.follow(ours)
    assert 0 < ours.left < 29.96


def test_no_request_starts_with_less_than_a_twentieth_of_the_time_left():
    deadline = inside("deadline")(30)
    deadline.left = 1.51
    deadline.check()
    deadline.left = 1.49
    with pytest.raises(ServiceError, match="timed out after 30 s"):
        deadline.check()


async def test_a_call_that_tires_of_waiting_for_another_asks_its_fallback(service, sandbox, hung):
    patient = asyncio.create_task(service.says(hung).client().asearch("class"))
    await asyncio.to_thread(eventually, lambda: service.requests)
    hasty = service.client(timeout=0.2, fallback=sandbox.client("kimi-code"))
    assert (await hasty.asearch("class")).provider == "kimi-code"
    assert not patient.done()
    patient.cancel()


async def test_a_call_with_time_left_does_not_inherit_a_time_out(service, hung):
    hasty = asyncio.create_task(service.says(hung, FOUND).client(timeout=2).asearch("q"))
    await asyncio.to_thread(eventually, lambda: service.requests)
    assert (await service.client().asearch("q")).results
    assert isinstance(*await asyncio.gather(hasty, return_exceptions=True), ServiceError)


async def test_waiting_for_a_request_that_waits_for_its_turn_is_free(service):
    client = service.client(rate_limit=0.4, timeout=2)
    found = await asyncio.gather(*map(client.asearch, "abb"))
    assert [response.cached for response in found] == [False, False, True]


def test_each_request_of_a_split_search_has_its_own_retries(service, no_pauses):
    tries = Counter()

    def fail_once(request):
        site = request.body["sites"][0]
        tries[site] += 1
        row = {**ROW, "url": f"https://{site}/"}
        return Answer(503) if tries[site] == 1 else Answer(200, {"search_results": [row]})

    filters = SearchFilters(sites=[f"site{i}.example" for i in range(30)])
    response = service.says(fail_once).client(rate_limit=50).search("q", 20, filters=filters)
    assert (len(response.results), response.note) == (6, "")


def test_a_slow_reader_of_a_lazy_load_loses_no_page(service, override):
    override(pages_ahead=2)
    loader = Loader(service.says(PAGE).client(api_key=lambda: KEY, timeout=1.5))
    for _, pause in zip(loader.load(f"https://e.org/{i}" for i in range(3)), (1.6, 1.6, 0), strict=True):
        time.sleep(pause)
    assert (len(service.requests), loader.failures) == (3, {})


def test_one_tenants_reading_is_nothing_to_another(service):
    tenant = ContextVar("tenant")
    service.says(*(Answer(200, {"markdown": filler(500, start)}) for start in (0, 1)))
    tool = FetchTool(service.client(api_key=tenant.get))
    for key, part in (("sk-tenant-a", 1), ("sk-tenant-b", 2)):
        tenant.set(key)
        assert "has changed" not in tool.run({"url": "https://e.org", "page": part}).text


def test_a_wait_that_is_too_long_for_the_call_is_not_retried(service, caplog):
    caplog.set_level("INFO", "kimisearch")
    with pytest.raises(RateLimitError):
        service.says(failure(429, "rate_limited", retry_after=300)).client().search("q")
    assert (len(service.requests), "Retry 1" in caplog.text) == (1, False)
