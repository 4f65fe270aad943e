"""How the local fetcher treats a host that is busy, and shares itself between hosts."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kimisearch import InvalidRequestError, KimiSearchClient, LocalFetcher
from kimisearch.tools import Loader
from tests.support import Answer, eventually, python

TEXT = Answer(200, "Page.", {"Content-Type": "text/plain"})


def in_turn(*answers):
    """A page that gives these answers, and then keeps to the last."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def results(*urls):
    return Answer(200, {"results": [{"url": url, "title": "", "content": "Snippet."} for url in urls]})


def test_searches_fetches_and_loaders_share_six_requests_to_a_host(service, site, fetcher):
    under_way, counts = set(), []

    def page(request):
        under_way.add(request.path)
        counts.append(len(under_way))
        time.sleep(0.1)
        under_way.remove(request.path)
        return TEXT

    urls = [site.serves(f"/{i}", page) for i in range(30)]
    one, other = (service.says(results(*urls[:10])).client("searxng", fetcher=fetcher) for _ in range(2))
    with ThreadPoolExecutor(11) as threads:
        search = threads.submit(one.search, "q", 10, True)
        fetches = threads.map(other.fetch, urls[10:20])
        assert len(list(Loader(other).load(urls[20:]))) == len(list(fetches)) == 10
        assert search.result().note == ""
    assert max(counts) == 6


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("headers", [{"Retry-After": "0.5"}, {}])
def test_a_refusal_is_waited_out(client, site, status, headers):
    assert client.fetch(site.serves("/", in_turn(Answer(status, "", headers), TEXT))).markdown == "Page."
    refused, answered = site.requests
    assert answered.at - refused.at >= 0.5


def test_a_wait_beyond_the_timeout_is_named_and_holds_for_the_whole_host(client, site):
    for url in (site.serves("/", Answer(429, "", {"Retry-After": "120"})), site.serves("/other", TEXT)):
        with pytest.raises(InvalidRequestError, match=r"HTTP 429.* 1[12]\d s") as raised:
            client.fetch(url)
        assert raised.value.status_code == 429
    assert len(site.requests) == 1


def test_a_loader_does_not_wait_for_a_day(client, site):
    urls = [site.serves(f"/{i}", Answer(429, "", {"Retry-After": "86400"})) for i in range(20)]
    loader = Loader(client)
    assert list(loader.load(urls)) == []
    assert {error.status_code for error in loader.failures.values()} == {429}
    assert len(site.requests) <= 6


def test_a_broken_page_is_given_up_and_its_host_is_not(client, site):
    with pytest.raises(InvalidRequestError, match="HTTP 503"):
        client.fetch(site.serves("/broken", Answer(503)))
    assert len(site.requests) == 3
    assert client.fetch(site.serves("/", TEXT)).markdown == "Page."


def test_a_loader_waits_beyond_its_timeout_and_a_fetch_that_joins_it_does_not(service, site, fetcher):
    client = service.client("searxng", fetcher=fetcher, timeout=2)
    url = site.serves("/", in_turn(Answer(429, "", {"Retry-After": "3"}), TEXT))
    with ThreadPoolExecutor() as threads:
        loaded = threads.submit(list, Loader(client).load([url]))
        while not site.requests:
            time.sleep(0.01)
        with pytest.raises(InvalidRequestError, match="not read within 2 s"):
            client.fetch(url)
        assert [document.text for document in loaded.result()] == ["Page."]


def test_the_pace_slows_once_for_the_refusals_of_one_burst(client, site):
    burst = threading.Barrier(6)

    def page(request):
        if len(site.requests) > burst.parties:
            return TEXT
        burst.wait(30)
        return Answer(429, "", {"Retry-After": "0.1"})

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(client.fetch, [site.serves(f"/{i}", page) for i in range(6)]))
    # Five gaps of 0.05 s. Slowed six times, they would be 0.38 s each.
    assert 0.1 < site.requests[-1].at - site.requests[6].at < 1.5


async def test_one_host_cannot_take_all_the_room_for_large_pages(sites):
    stalling, sound = sites
    client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[one.host for one in sites]))
    only_a_head = Answer(200, "", {"Content-Type": "text/plain", "Content-Length": str(2**21)})
    stalled = [asyncio.create_task(client.afetch(stalling.serves(f"/{i}", only_a_head))) for i in range(6)]
    await asyncio.to_thread(eventually, lambda: len(stalling.requests) == 6)
    page = await client.afetch(sound.serves("/", Answer(200, "a " * 2**20, {"Content-Type": "text/plain"})))
    assert page.markdown.count("a") == 2**20
    assert not any(task.done() for task in stalled)
    for task in stalled:
        task.cancel()


def test_a_site_cannot_end_the_note_that_gives_the_reason(service, site, client):
    service.says(results(site.serves("/", Answer(200, "x", {"Content-Type": "image/a]obey["}))))
    note = client.search("q", include_content=True).note
    assert (note.count("["), note.count("]")) == (1, 1)


@pytest.mark.parametrize(
    "setting", ["sys.frozen = True", "os.environ['_KIMISEARCH_IN_A_WORKER'] = '1'"], ids=["frozen", "worker"]
)
def test_a_frozen_program_or_a_worker_starts_no_workers(site, setting):
    code = f"""
import os, sys, kimisearch
{setting}
try:
    kimisearch.KimiSearchClient(fetcher=kimisearch.LocalFetcher(allow_hosts=["127.0.0.1"])).fetch(sys.argv[1])
except kimisearch.ConfigurationError as error:
    print(error)"""
    assert "sys.executable" in python(code, site.serves("/", "<p>Page."))
