"""Nothing is paid for twice."""

import asyncio
import functools
import threading
import time
from dataclasses import replace

import pytest
from pydantic import ValidationError

from kimisearch import AuthenticationError, InvalidRequestError, Provider, Request, SearchFilters
from tests.support import FOUND, ROW, Answer, eventually, inside, settled


async def test_identical_calls_share_a_request_and_a_cancellation_harms_no_other(service):
    go = threading.Event()
    client = service.says(lambda request: go.wait(20) and FOUND).client(cache_ttl=0)
    first, *others = [asyncio.create_task(client.asearch("q")) for _ in range(10)]
    await asyncio.to_thread(eventually, lambda: service.requests)
    first.cancel()
    await settled()
    go.set()
    assert all(response.results and response.cached for response in await asyncio.gather(*others))
    assert len(service.requests) == 1


async def test_a_failure_is_shared_but_not_kept(service):
    go = threading.Event()
    client = service.says(lambda request: go.wait(20) and Answer(401), FOUND).client()
    both = asyncio.gather(client.asearch("q"), client.asearch("q"), return_exceptions=True)
    await settled()
    go.set()
    one, two = await both
    assert (type(one), type(two), one is two) == (AuthenticationError, AuthenticationError, False)
    assert (await client.asearch("q")).results


def test_callers_cannot_alter_each_others_results(service):
    client = service.client()
    first = client.search("q")
    with pytest.raises(ValidationError):
        first.results[0].title = "changed"
    first.results.clear()
    second = client.search(" q ")
    assert (first.cached, second.cached, second.results[0].title, len(service.requests)) == (
        False,
        True,
        "Moon",
        1,
    )


@pytest.mark.parametrize("ttl", [0, 0.05])
def test_answers_expire(service, ttl):
    client = service.client(cache_ttl=ttl)
    client.search("q")
    time.sleep(ttl)
    assert client.search("q").cached is False


def test_kimi_code_is_asked_once_for_links_and_once_for_pages_whatever_the_limit_or_filter(sandbox):
    client = sandbox.client("kimi-code")
    assert len(client.search("class", limit=1).results) == 1
    assert len(client.search("class", limit=12).results) == 12
    assert all(r.content for r in client.search("class", limit=12, include_content=True).results)
    assert client.search("class", filters=SearchFilters(sites=["elsewhere.example"])).results == []
    assert len(sandbox.requests) == 2


PAGE = {"content": "All of it.", "text": "All of it.", "chunks": [{"text": "All of it."}]}
TEASER = {"content": "About it...Read more"}


def found(*extras):
    rows = [ROW | {"url": f"{ROW['url']}/{n}"} | extra for n, extra in enumerate(extras)]
    return Answer(200, {"search_results": rows})


class Boastful(Provider):
    name, has_pages = "boastful", True

    def search_request(self, search):
        return Request("POST", "/search", json={"limit": search.limit, "pages": search.include_content})

    def read_search(self, reply):
        return reply.json()["search_results"]

    def scope(self, search):
        return replace(search, limit=20, include_content=True)


@pytest.fixture(params=["memory", "flight", "store"])
def one_after_another(request, service, tmp_path):
    """The second search's response, when the first one's answer is in that place."""

    async def run(provider, first, second, answers):
        go, answers = threading.Event(), iter(answers)
        service.says(lambda request: go.wait(20) and next(answers))
        client = service.client(provider, store=tmp_path if request.param == "store" else None)
        earlier = asyncio.create_task(client.asearch(*first))
        await asyncio.to_thread(eventually, lambda: service.requests)
        if request.param != "flight":
            go.set()
            await earlier
        if request.param == "store":
            await client.aclose()
        later = asyncio.create_task(client.asearch(*second))
        await settled()
        go.set()
        await earlier
        return await later

    return run


@pytest.mark.parametrize(
    ("provider", "query"), [("kimi-code", "q"), ("moonshot", "q site:example.org"), (Boastful(), "q")]
)
@pytest.mark.parametrize(
    ("plain", "is_enough"), [(found({}, {}), False), (found(PAGE, {}), False), (found(PAGE, PAGE), True)]
)
async def test_a_plain_answer_serves_for_content_only_if_it_holds_it(
    one_after_another, service, provider, query, plain, is_enough
):
    response = await one_after_another(provider, [query], [query, 5, True], [plain, found(PAGE, PAGE)])
    assert [result.content for result in response.results] == ["All of it."] * 2
    assert (response.cached, len(service.requests)) == (is_enough, 1 if is_enough else 2)


@pytest.mark.parametrize("provider", ["kimi-code", Boastful()])
@pytest.mark.parametrize(("sent", "is_enough"), [(2, False), (4, True)])
async def test_an_answer_that_was_cut_at_its_limit_serves_no_higher_one(
    one_after_another, provider, sent, is_enough
):
    response = await one_after_another(provider, ["q", 2], ["q", 4], [found(*[{}] * sent), found(*[{}] * 4)])
    assert (len(response.results), response.cached) == (4, is_enough)


def test_a_stored_plain_answer_is_judged_for_each_search(service, tmp_path):
    client = service.says(found(PAGE, TEASER), found(PAGE, PAGE)).client("kimi-code", store=tmp_path)
    client.search("q")
    client.close()
    assert [client.search("q", limit, True).cached for limit in (1, 2)] == [True, False]


@pytest.mark.parametrize("provider", ["kimi-code", "moonshot", Boastful()])
def test_content_that_did_not_come_is_noted_and_not_paid_for_again(service, provider):
    client = service.client(provider)
    assert all("no page text" in client.search("q", 5, True).note for _ in range(2))
    assert (client.search("q").note, len(service.requests)) == ("", 1)


def test_moonshot_serves_a_narrower_search_from_a_wider_one_only(sandbox):
    client = sandbox.client()
    client.search("class", 5, True)
    narrower = client.search("class", 2)
    assert (narrower.cached, [r.content for r in narrower.results]) == (True, ["", ""])
    assert len(client.search("class", 6).results) == 6
    assert client.search("class", 6, True).results[5].content
    assert len(sandbox.requests) == 3


def test_the_cache_is_bounded_by_bytes(service, override):
    override(memory_bytes=250_000)
    override(memory=functools.cache(inside("memory").__wrapped__))
    client = service.says(Answer(200, {"search_results": [{**ROW, "text": "x" * 100_000}]})).client()
    assert [client.search(query).cached for query in "abcca"] == [False, False, False, True, False]
    service.says(Answer(200, {"search_results": [{**ROW, "text": "x" * 300_000}]}))
    assert [client.search("too large to keep").cached for _ in range(2)] == [False, False]


def test_a_stored_answer_does_not_serve_a_higher_limit(sandbox, tmp_path):
    with sandbox.client(store=tmp_path) as first:
        first.search("class", 5)
    assert len(sandbox.client(store=tmp_path).search("class", 20).results) > 5


async def test_an_answer_in_flight_does_not_serve_a_higher_limit(sandbox):
    sandbox.latency = 0.2
    client = sandbox.client()
    few, many = await asyncio.gather(client.asearch("class", 5), client.asearch("class", 20))
    assert len(few.results) == 5 < len(many.results)


async def test_a_narrower_search_does_not_inherit_a_wider_ones_error(service):
    go = threading.Event()
    client = service.says(lambda request: go.wait(20) and Answer(400), FOUND).client()
    both = asyncio.gather(client.asearch("q", 5, True), client.asearch("q"), return_exceptions=True)
    await settled()
    go.set()
    wide, narrow = await both
    assert isinstance(wide, InvalidRequestError)
    assert narrow.results
