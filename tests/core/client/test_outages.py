"""With a fallback, a service that is down is remembered, tested by one call at a time, and used again."""

import asyncio
import threading

import pytest

from tests.support import FOUND, Answer, eventually, failure


@pytest.fixture
def tests_at_once(override):
    override(first_probe=0)


@pytest.mark.parametrize("reply", [Answer(503), failure(429, "exceeded_current_quota_error"), None])
def test_later_calls_go_straight_to_the_fallback(service, sandbox, no_pauses, reply, override):
    override(first_probe=600)
    service.says(reply).client(fallback=sandbox.client("kimi-code")).search("class")
    asked = len(service.requests)
    other = service.client(fallback=sandbox.client("kimi-code"))
    assert {other.search(f"loop {i}").provider for i in range(5)} == {"kimi-code"}
    assert len(service.requests) == asked


async def test_one_call_at_a_time_tests_a_hanging_service_and_no_other_waits_for_it(
    service, sandbox, tests_at_once
):
    recovered = threading.Event()
    client = service.says(Answer(402), lambda request: recovered.wait(60) and FOUND).client(
        fallback=sandbox.client("kimi-code")
    )
    await client.asearch("class")
    probe = asyncio.create_task(client.asearch("lambda"))
    await asyncio.to_thread(eventually, lambda: len(service.requests) == 2)
    found = await asyncio.gather(*(client.asearch(f"loop {i}") for i in range(10)))
    assert {response.provider for response in found} == {"kimi-code"}
    recovered.set()
    assert (await probe).provider == (await client.asearch("yield")).provider == "moonshot"


def test_recovery_does_not_pay_again_for_what_the_fallback_answered(service, sandbox, tests_at_once):
    client = service.says(Answer(402), FOUND).client(fallback=sandbox.client("kimi-code"))
    providers = [client.search(query).provider for query in ("class", "loop", "class")]
    assert providers == ["kimi-code", "moonshot", "kimi-code"]
    assert (len(service.requests), len(sandbox.requests)) == (2, 1)


def test_a_service_that_was_down_is_tried_when_the_fallback_fails(service, sandbox):
    client = service.says(Answer(402), FOUND).client(fallback=sandbox.client("kimi-code"))
    client.search("class")
    sandbox.fail(401)
    assert client.search("loop").provider == "moonshot"


def test_without_a_fallback_every_call_tries(service, sandbox):
    service.says(Answer(402), FOUND).client(fallback=sandbox.client()).search("class")
    assert service.client().search("loop").results


@pytest.mark.parametrize("trouble", ["hangs", Answer(500), failure(502, "upstream_failed")], ids=str)
def test_one_pages_trouble_is_no_outage(service, sandbox, hung, no_pauses, trouble):
    def reply(request):
        if "url" not in request.body:
            return FOUND
        return hung(request) if trouble == "hangs" else trouble

    spare = sandbox.client("kimi-code")
    client = service.says(reply).client(timeout=2, fallback=spare)
    assert client.fetch(spare.search("class").results[0].url).provider == "kimi-code"
    assert client.search("class").provider == "moonshot"


def test_a_probe_whose_page_fails_leaves_the_next_call_to_probe(service, sandbox, tests_at_once, override):
    service.says(Answer(402), failure(502, "upstream_failed"), FOUND)
    client = service.client(fallback=sandbox.client("kimi-code"))
    client.fetch(client.search("class").results[0].url)
    override(rarest_probe=600)
    assert client.search("loop").provider == "moonshot"


def test_the_cache_still_answers_during_an_outage(service, sandbox):
    client = service.says(FOUND, Answer(402)).client(fallback=sandbox.client("kimi-code"))
    assert [client.search(query).provider for query in ("class", "loop", "class")] == [
        "moonshot",
        "kimi-code",
        "moonshot",
    ]


@pytest.mark.parametrize("hasty", [{"timeout": 0.1}, {"max_retries": 0}], ids=str)
def test_a_client_that_gives_up_early_sends_no_other_to_its_fallback(service, sandbox, hung, hasty):
    service.says(hung if "timeout" in hasty else Answer(503), FOUND)
    assert (
        service.client(fallback=sandbox.client("kimi-code"), **hasty).search("class").provider == "kimi-code"
    )
    patient = service.client(fallback=sandbox.client("kimi-code"))
    assert {patient.search(query).provider for query in ("class", "loop", "yield")} == {"moonshot"}
    assert (len(service.requests), len(sandbox.requests)) == (4, 1)
