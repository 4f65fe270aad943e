"""The local fetcher as a guest, on loopback: python -m benchmarks.politeness [speed limited large slow]."""

import resource
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from kimisearch import InvalidRequestError, KimiSearchClient, LocalFetcher
from kimisearch.testing._server import Answer, Server
from langchain_kimisearch import KimiPageLoader

HTML = {"Content-Type": "text/html"}
PAGE = Answer(200, "<h1>Tides</h1>" + "<p>The tide comes in twice a day, and goes out again.</p>" * 200, HTML)


def client(**options) -> KimiSearchClient:
    return KimiSearchClient(fetcher=LocalFetcher(allow_hosts=["127.0.0.1"]), cache_ttl=0, **options)


def load(server: Server, count: int) -> tuple[int, float]:
    """How many of so many pages were loaded, and in how many seconds."""
    loader = KimiPageLoader([f"{server.url}/{i}" for i in range(count)], client=client())
    started = time.monotonic()
    return sum(1 for _ in loader.lazy_load()), time.monotonic() - started


def speed() -> None:
    with closing(Server(lambda request: (time.sleep(0.05), PAGE)[1])) as server:
        loaded, seconds = load(server, 600)
    print(f"{loaded} pages at 50 ms each: {600 * 0.05 / 6 / seconds:.0%} of the floor for six at once")


def limited() -> None:
    lock, asked = threading.Lock(), Counter()

    def answer(request) -> Answer:
        with lock:
            asked[second := int(request.at)] += 1
            return PAGE if asked[second] <= 10 else Answer(429, "", {"Retry-After": "1"})

    with closing(Server(answer)) as server:
        loaded, seconds = load(server, 200)
    connections = len({request.connection for request in server.requests})
    print(
        f"200 pages at 10 a second: {loaded} loaded at {20 / seconds:.0%} of the allowed rate, with "
        f"{len(server.requests) - loaded} refusals, on {connections} connections"
    )


def large() -> None:
    """The pages are mostly a comment, so that the memory is that of bytes in flight and not of results."""
    page = Answer(200, b"<p>Tides.</p><!--" + b"x" * 9 * 2**20 + b"-->", HTML)
    servers, reader = [Server(lambda request: page) for _ in range(25)], client()
    urls = [f"{server.url}/{i}" for server in servers for i in range(6)]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with ThreadPoolExecutor(len(urls)) as threads:
        loaded = sum(1 for _ in threads.map(reader.fetch, urls))
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024  # Linux counts in KB.
    print(
        f"{loaded} pages of 9 MB at once from 25 hosts: {grown:.0f} MB more, {grown / 9 / loaded:.0%} of them"
    )


def slow() -> None:
    def fetch_in_vain(url: str) -> None:
        with suppress(InvalidRequestError):
            reader.fetch(url)

    endless, reader = Answer(200, "<div>" * 1_000_000, HTML), client(timeout=6)
    with (
        closing(Server(lambda request: endless)) as hostile,
        closing(Server(lambda request: PAGE)) as other,
        ThreadPoolExecutor(8) as threads,
    ):
        threads.map(fetch_in_vain, [f"{hostile.url}/{i}" for i in range(8)])
        time.sleep(1)
        loaded, seconds = load(other, 5)
    print(f"Beside eight pages that never finish parsing: {loaded} of another host's 5 in {seconds:.1f} s")


if __name__ == "__main__":
    for part in (speed, limited, large, slow):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
