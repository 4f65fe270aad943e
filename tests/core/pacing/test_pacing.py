"""The pacer runs on a simulated clock, so minutes take no time. The last tests use real servers."""

import asyncio
import json
import math
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from kimisearch import KimiSearchError, Limit, RateLimitError
from kimisearch.testing import Sandbox
from tests.support import FOUND, KEY, Pace, Pacer, eventually, failure, inside, python


class Clock(asyncio.SelectorEventLoop):
    """A loop that skips ahead instead of sleeping."""

    now = 1000.3

    def __init__(self):
        super().__init__()
        self._selector.select = self._skip

    def _skip(self, seconds):
        assert seconds is not None, "nothing is left to wake the callers"
        self.now += seconds + 1e-6
        return []

    def time(self):
        return self.now

    monotonic = time


class Records(dict):
    """The records that some processes share, by the simulated clock."""

    async def update(self, name, change, wait):
        self[name], result = change(self.get(name), asyncio.get_running_loop().time())
        return result


def new_pacer(rate_limit=None, max_wait=90, records=None):
    return Pacer(Records() if records is None else records, "account", rate_limit, max_wait)


class Endpoint:
    def __init__(self, rate=math.inf, width=math.inf, stated=True, latency=0.2):
        self.rate, self.width, self.stated, self.latency = rate, width, stated, latency
        self.seconds, self.requests, self.busy, self.served = Counter(), 0, 0, []

    async def call(self, pacer, name):
        clock = asyncio.get_running_loop()
        arrival = clock.time() + name * 1e-9
        while True:
            turn = await pacer.turn(arrival)
            await asyncio.sleep(0.02)
            self.requests += 1
            second = int(clock.time())
            self.seconds[second] += 1
            if self.busy >= self.width:
                limit = Limit(self.width if self.stated else None, concurrent=True)
            elif self.seconds[second] > self.rate:
                limit = Limit(self.rate or None, wait=second + 1 - clock.time()) if self.stated else Limit()
            else:
                self.served.append(name)
                self.busy += 1
                await asyncio.sleep(self.latency)
                self.busy -= 1
                return pacer.done(turn, answered=True)
            await asyncio.sleep(0.02)
            await pacer.refused(turn, limit, RateLimitError("too many"))
            pacer.done(turn, answered=True)


@pytest.fixture
def burst(override):
    """Makes calls at once through each pacer, and returns the seconds and the requests that they took."""
    clock = Clock()
    override(queue_clock=clock)
    override(queue_random=random.Random(0), pace_random=random.Random(0))

    def run(endpoint, count, *pacers, failing=False):
        async def calls():
            made = [endpoint.call(pacer, i) for i in range(count) for pacer in pacers]
            outcomes = await asyncio.gather(*made, return_exceptions=True)
            assert {type(outcome) for outcome in outcomes} == {RateLimitError if failing else type(None)}

        start, before = clock.now, endpoint.requests
        clock.run_until_complete(calls())
        return clock.now - start, endpoint.requests - before

    yield run
    clock.close()


@pytest.mark.parametrize("stated", [True, False])
def test_thirty_calls_at_three_a_second(burst, stated):
    endpoint, pacer = Endpoint(3, stated=stated), new_pacer(max_wait=1)
    seconds, requests = burst(endpoint, 30, pacer)
    assert seconds <= 12
    assert requests <= (37 if stated else 45)
    queued = endpoint.served[3:]
    assert all(abs(name - fair) <= 6 for name, fair in zip(queued, sorted(queued), strict=True))
    seconds, requests = burst(endpoint, 30, pacer)
    assert seconds <= 12
    assert requests <= 33


@pytest.mark.parametrize("rate", [1, 3])
def test_sixteen_processes_share_one_pace(burst, rate):
    records = Records()
    seconds, requests = burst(Endpoint(rate), 20, *(new_pacer(records=records) for _ in range(16)))
    assert seconds <= 1.15 * 320 / rate
    assert requests <= 1.06 * 320


@pytest.mark.parametrize("latency", [0.001, 4])
def test_a_cold_start_meets_a_handful_of_refusals(burst, latency):
    assert burst(Endpoint(1, latency=latency), 200, new_pacer())[1] <= 200 + 12


@pytest.mark.parametrize("latency", [0.2, 4])
def test_a_cold_start_reaches_fifty_a_second_within_three_seconds(burst, latency):
    endpoint = Endpoint(50, latency=latency)
    assert burst(endpoint, 400, new_pacer())[1] <= 430
    assert max(endpoint.seconds[second] for second in range(1000, 1003)) >= 50


def test_many_calls_in_turn_are_no_reason_to_send_many_at_once(burst):
    endpoint, pacer = Endpoint(2, latency=1), new_pacer()
    for _ in range(100):
        burst(endpoint, 1, pacer)
    assert burst(endpoint, 100, pacer)[1] <= 110


def test_a_damaged_record_or_a_clock_set_back_is_a_cold_start(burst):
    for record in (b"\xff", b'{"rate": 0}', b'{"refused_at": 1e9, "closed_until": 1e9}'):
        records = Records(account=record)
        assert burst(Endpoint(), 2, new_pacer(records=records))[0] < 1


@pytest.mark.parametrize("rate", [0.25, 1, 2.5, 50])
def test_a_given_rate_is_never_passed_and_waiting_is_free(burst, rate):
    seconds, requests = burst(Endpoint(math.ceil(rate)), 200, new_pacer(rate, max_wait=0.5))
    assert requests == 200
    assert 150 / rate <= seconds <= 220 / rate


@pytest.mark.parametrize("stated", [True, False])
def test_a_learnt_limit_rises_again(burst, stated):
    endpoint, pacer = Endpoint(1, stated=stated), new_pacer()
    burst(endpoint, 5, pacer)
    endpoint.rate = 20
    assert burst(endpoint, 300, pacer)[0] < 35


@pytest.mark.parametrize("stated", [True, False])
def test_a_concurrency_limit_is_not_taken_for_a_rate(burst, stated):
    seconds, requests = burst(Endpoint(width=2, stated=stated, latency=0.1), 100, new_pacer())
    assert seconds < 9
    assert requests <= 205


@pytest.mark.parametrize("rate", [1, 3])
@pytest.mark.parametrize("stated", [True, False])
def test_three_machines_that_share_nothing_are_all_answered(burst, rate, stated):
    pacers = [new_pacer() for _ in range(3)]
    assert burst(Endpoint(rate, stated=stated), 10, *pacers)[0] < 60 / rate


@pytest.mark.parametrize("stated", [True, False])
def test_a_service_that_refuses_everything_ends_within_the_timeout_unhammered(burst, stated):
    endpoint, pacer = Endpoint(0, stated=stated), new_pacer()
    seconds, requests = burst(endpoint, 50, pacer, failing=True)
    assert seconds <= 90
    assert requests <= 100
    endpoint.rate = 5
    assert burst(endpoint, 5, pacer)[0] < 10


class Closed(Endpoint):
    """It answers its first `times` requests with a wait of a day."""

    def __init__(self, times):
        super().__init__()
        self.times = times

    async def call(self, pacer, name):
        while self.times:
            turn = await pacer.turn(asyncio.get_running_loop().time())
            await asyncio.sleep(0.1)  # A handshake, after which the turn is late.
            await pacer.renew(turn, asyncio.get_running_loop().time())
            self.times, self.requests = self.times - 1, self.requests + 1
            await pacer.refused(turn, Limit(wait=86400), RateLimitError("too many"))
            pacer.done(turn, answered=True)
        await super().call(pacer, name)


def test_a_long_wait_closes_the_account_for_every_process_for_ten_minutes(burst):
    records, endpoint = Records(), Closed(times=1)
    first, second = new_pacer(records=records), new_pacer(records=records)
    assert burst(endpoint, 1, first, failing=True)[1] == 1
    assert burst(endpoint, 1, second, failing=True)[1] == 0
    inside("queue_clock").now += 601
    assert burst(endpoint, 5, first)[0] < 5
    assert burst(endpoint, 5, second)[0] < 5


@pytest.mark.parametrize("wait", [86400, math.inf])
def test_no_retry_after_closes_an_account_for_more_than_ten_minutes(wait):
    account = Pace()
    account.refused(1000.1, account.take(1000, 1, math.inf).at, Limit(wait=wait))
    assert account.take(1001, 4, math.inf).wait <= 600
    assert account.take(1601, 4, math.inf).turns == 4


def test_the_error_gives_a_long_wait_in_every_process(service):
    with pytest.raises(RateLimitError, match=r"retry after 86400 s.* go out in \d{3} s"):
        service.says(failure(429, "rate_limited", Retry_After=86400), FOUND).client().search("q")
    code = """
import sys, kimisearch
try:
    kimisearch.KimiSearchClient(api_key=sys.argv[1], base_url=sys.argv[2]).search("other")
except kimisearch.RateLimitError as error:
    print(error)"""
    assert re.search(r"go out in \d{3} s", python(code, KEY, service.url))
    assert len(service.requests) == 1


def test_fast_calls_take_their_turns_from_the_record_several_at_a_time(burst, monkeypatch):
    records, updates, update = Records(), [], Records.update
    monkeypatch.setattr(Records, "update", lambda *arguments: updates.append(1) or update(*arguments))

    class Fast(Endpoint):
        async def call(self, pacer, name):
            for _ in range(3000):
                turn = await pacer.turn(asyncio.get_running_loop().time())
                await asyncio.sleep(0.002)
                pacer.done(turn, answered=True)

    assert burst(Fast(), 1, new_pacer(records=records))[0] < 6.5
    assert len(updates) < 3000 / 4
    assert 480 < sum(requests for _, requests, _ in json.loads(records["account"])["sent"]) < 560


@pytest.mark.parametrize("provider", ["moonshot", "kimi-code"])
def test_five_parallel_searches_at_one_a_second_use_no_retry_or_timeout(provider):
    with Sandbox(rate_limit=1) as sandbox, ThreadPoolExecutor(5) as pool:
        client = sandbox.client(provider, max_retries=0, timeout=3)
        assert all(r.results for r in pool.map(client.search, [f"class {i}" for i in range(5)]))


def test_three_real_processes_are_all_answered(keyed):
    keyed.rate_limit = 8
    code = """
import asyncio, sys, kimisearch
async def main(client):
    print(len(await asyncio.gather(*(client.asearch(f"class {i}") for i in range(10)))))
asyncio.run(main(kimisearch.KimiSearchClient()))"""
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(python, [code] * 3)) == ["10\n"] * 3
    assert len(keyed.requests) <= 45


def test_a_reset_is_read_by_the_services_clock(service, override):
    """The service's clock is an hour ahead of ours."""
    reset = int(time.time()) + 1
    override(reply_clock=type("Late", (), {"time": lambda: time.time() - 3600}))
    service.says(failure(429, "rate_limited", X_RateLimit_Limit=1, X_RateLimit_Reset=reset), FOUND)
    assert service.client(timeout=10).search("q").results


def test_a_wild_reset_header_is_not_obeyed(service):
    service.says(
        failure(429, "rate_limited", X_RateLimit_Limit=1, X_RateLimit_Reset=time.time() * 1000), FOUND
    )
    assert service.client().search("q").results


async def test_each_endpoint_has_its_own_queue_and_a_cancelled_call_leaves_it(sandbox):
    client = sandbox.client(rate_limit=0.001)
    url = (await client.asearch("class")).results[0].url
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(client.asearch("waits its turn"), 0.1)
    assert (await client.afetch(url)).markdown
    assert len(sandbox.requests) == 2


async def test_two_hundred_calls_can_be_in_flight(service):
    everyone = threading.Barrier(200, timeout=30)
    client = service.says(lambda request: (everyone.wait(), FOUND)[1]).client(max_retries=0)
    assert all(r.results for r in await asyncio.gather(*(client.asearch(f"q{i}") for i in range(200))))


async def test_a_request_that_is_always_refused_does_not_block_others(service, override):
    override(pace_back_off=lambda failures: 0.01)
    override(pace_second=0.02)
    service.says(lambda request: failure(429) if request.body["text_query"] == "doomed" else FOUND)
    client = service.client("kimi-code")
    doomed = asyncio.create_task(client.asearch("doomed"))
    await asyncio.to_thread(eventually, lambda: len(service.requests) > 3)
    assert all(r.results for r in await asyncio.gather(*map(client.asearch, "abcd")))
    with pytest.raises(RateLimitError):
        await doomed
    assert service.requests[-1].body["text_query"] == "doomed"


async def test_a_stray_refusal_does_not_slow_later_calls(service):
    client = service.says(failure(429, "", "too many requests"), FOUND).client("kimi-code")
    await client.asearch("first")
    everyone = threading.Barrier(10, timeout=30)
    service.says(lambda request: (everyone.wait(), FOUND)[1])
    assert all(r.results for r in await asyncio.gather(*map(client.asearch, "abcdefghij")))


def test_slow_refusals_are_named_in_the_error(service):
    with pytest.raises(KimiSearchError, match="too many"):
        service.says(lambda request: time.sleep(3) or failure(429)).client(timeout=5.9).search("q")


def test_the_request_after_a_stale_connection_waits_its_turn(service):
    client = service.says(FOUND, None, FOUND).client(rate_limit=2.5)
    started = time.monotonic()
    assert all(client.search(query).results for query in "ab")
    assert service.requests[2].at - started > 2 / 2.5
