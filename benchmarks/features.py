"""Each feature through each interface, on small and large input: python benchmarks/features.py [PART ...]."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from statistics import median

from harness import KEY, loop, queries, run, table
from mcp import Client, StdioServerParameters
from timing import race

import langchain_kimisearch as langchain
import llamaindex_kimisearch as llamaindex
from kimisearch import KimiSearchClient, LocalFetcher

SIZES = {"small": 5, "large": 20}  # The number of results.
CALLS = 5
INTERFACES = [f"{name}, {way}" for name in ("Client", "LangChain", "LlamaIndex") for way in ("sync", "async")]


def search(client, limit, query=None):
    """Like the next three, it gives a function or None for each of `INTERFACES`."""

    def arguments():
        return {"query": query or next(queries), "limit": limit, "include_content": True}

    async def by_the_client():
        return (await client.asearch(**arguments())).to_markdown()

    tools = through(
        langchain.KimiSearchTool(client=client), llamaindex.KimiSearchTool(client=client), arguments
    )
    return [lambda: client.search(**arguments()).to_markdown(), by_the_client, *tools]


def fetch(client, query=""):
    url = "https://example.org/"

    async def by_the_client():
        return (await client.afetch(url)).to_markdown(query=query)

    pair = langchain.KimiFetchTool(client=client), llamaindex.KimiFetchTool(client=client)
    tools = through(*pair, lambda: {"url": url, "query": query})
    return [lambda: client.fetch(url).to_markdown(query=query), by_the_client, *tools]


def retrieve(client, limit):
    one = langchain.KimiSearchRetriever(client=client, k=limit)
    other = llamaindex.KimiSearchRetriever(client=client, similarity_top_k=limit)
    methods = one.invoke, one.ainvoke, other.retrieve, other.aretrieve
    return [None, None, *(lambda method=method: method(next(queries)) for method in methods)]


def load(client):
    urls = [f"https://example.org/{i}" for i in range(20)]
    one, other = langchain.KimiPageLoader(urls, client=client), llamaindex.KimiPageReader(client=client)
    return [None, None, one.load, one.aload, partial(other.load_data, urls), partial(other.aload_data, urls)]


def through(one, other, arguments):
    one.handle_tool_error = False
    return [
        lambda: one.invoke(arguments()),
        lambda: one.ainvoke(arguments()),
        lambda: other.call(**arguments()),
        lambda: other.acall(**arguments()),
    ]


def row(name, functions):
    async def awaited(function):
        for _ in range(CALLS):
            await function()

    def several(interface, function):
        if interface.endswith("async"):
            return loop.run_until_complete(awaited(function))
        return [function() for _ in range(CALLS)]

    present = {one: partial(several, one, f) for one, f in zip(INTERFACES, functions, strict=True) if f}
    taken = race(present, 5)
    cells = (f"{taken[one] / CALLS:.1f}" if one in taken else "" for one in INTERFACES)
    print(f"| {name} | {' | '.join(cells)} |")


def library(url):
    table("Milliseconds a call", *INTERFACES)
    for size, limit in SIZES.items():
        kimi = partial(KimiSearchClient, api_key=KEY, base_url=f"{url}/{size}")
        fetcher = LocalFetcher(allow_hosts=["127.0.0.1"])
        local = KimiSearchClient(provider="searxng", base_url=f"{url}/{size}", fetcher=fetcher, cache_ttl=0)
        with tempfile.TemporaryDirectory() as folder:
            row(f"Search, {size}", search(kimi(cache_ttl=0), limit))
            row(f"Search from the cache, {size}", search(kimi(), limit, next(queries)))
            row(f"Search into a folder store, {size}", search(kimi(store=folder), limit))
        row(f"Search with local pages, {size}", search(local, limit))
        row(f"Fetch a part, {size}", fetch(kimi(cache_ttl=0)))
        row(f"Fetch with a query, {size}", fetch(kimi(cache_ttl=0), next(queries)))
        row(f"Retrieve, {size}", retrieve(kimi(cache_ttl=0), limit))
        row(f"Load 20 pages, {size}", load(kimi(cache_ttl=0)))


def environment(url, size):
    settings = {"MOONSHOT_API_KEY": KEY, "MOONSHOT_BASE_URL": f"{url}/{size}", "KIMISEARCH_CACHE_TTL": "0"}
    return os.environ | settings | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.


def mcp(url):
    async def timed(size):
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "kimisearch", "mcp"], env=environment(url, size)
        )
        calls = {
            "kimi_search": {"query": next(queries), "limit": SIZES[size], "include_content": True},
            "kimi_fetch": {"url": "https://example.org/", "query": next(queries)},
        }
        start, times = time.perf_counter(), {name: [] for name in calls}
        async with Client(server) as client:
            started = time.perf_counter() - start
            for name in [*calls] * 25:
                start = time.perf_counter()
                assert not (await client.call_tool(name, calls[name])).is_error
                times[name].append(1000 * (time.perf_counter() - start))
        print(
            f"| {size} | {started:.1f} s | {' | '.join(f'{median(one):.1f} ms' for one in times.values())} |"
        )

    table("MCP, with the SDK's client", "Start", "Search", "Fetch with a query")
    for size in SIZES:
        loop.run_until_complete(timed(size))


def command(url):
    def python(size, *arguments):
        start = [sys.executable, *arguments]
        return partial(
            subprocess.run, start, env=environment(url, size), check=True, stdout=subprocess.DEVNULL
        )

    runners = {"python -c pass": python("", "-c", "pass"), "--help": python("", "-m", "kimisearch", "--help")}
    for size, limit in SIZES.items():
        ours, query = partial(python, size, "-m", "kimisearch"), next(queries)
        runners[f"search, {size}"] = ours("search", query, f"--limit={limit}", "--include-content")
        runners[f"fetch, {size}"] = ours("fetch", "https://example.org/", "--query", query)
    table("Command", "Time")
    for name, taken in race(runners, 7).items():
        print(f"| {name} | {taken:.0f} ms |")


if __name__ == "__main__":
    run(library, mcp, command)
