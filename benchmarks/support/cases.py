"""What features.py times: each feature, as each interface calls it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import langchain_kimisearch as langchain
import llamaindex_kimisearch as llamaindex
from benchmarks.support.harness import KEY, queries
from benchmarks.support.server import SIZES
from kimisearch import KimiSearchClient

INTERFACES = [f"{name}, {way}" for name in ("Client", "LangChain", "LlamaIndex") for way in ("sync", "async")]
TOOLS = {"kimi_search": "KimiSearchTool", "kimi_fetch": "KimiFetchTool", "kimi_crawl": "KimiCrawlTool"}
PAGE = "https://docs.example/reference"  # Only the server's stand-in for Kimi is asked for it.
SECTION_TOKENS = 500


@dataclass
class Case:
    name: str
    functions: list[Callable | None]
    """A function or None for each of `INTERFACES`."""
    settings: dict[str, object] = field(default_factory=dict)
    """The client's options, for the interfaces that are another process."""
    tool: str = ""
    arguments: Callable[[], dict] = dict
    command: Callable[[], list[str]] | None = None


def cases(url: str, size: str, folder: Path) -> list[Case]:
    kimi = {"api_key": KEY, "base_url": f"{url}/{size}", "cache_ttl": 0}
    local = {"provider": "searxng", "base_url": f"{url}/{size}", "cache_ttl": 0, "fetcher": "local"}
    stored = kimi | {"cache_ttl": 120, "store": str(folder / "store")}
    limit, site = SIZES[size][0], f"{url}/{size}/site/0.html"
    return [
        search("Search", kimi, limit),
        search("Search from the store's cache", stored, limit, next(queries)),
        search("Search into a folder store", stored, limit),
        search("Search with local pages", local, limit),
        retrieve(kimi, limit),
        fetch("Fetch a part", kimi, PAGE),
        fetch("Fetch with a query", kimi, PAGE, next(queries)),
        fetch("Fetch by name", kimi, PAGE, "option_1"),
        fetch("Fetch by fragment", kimi, f"{PAGE}#option_1"),
        fetch("Fetch locally by fragment", local, f"{site}#option_1"),
        load_pages("Load 10 pages", kimi, None),
        load_pages("Load 10 pages as sections", kimi, SECTION_TOKENS),
        map_site(local, site),
        crawl(local, site),
        load_site("Load a site", local, site, None, lambda: ["crawl", site, "--out", str(folder / "site")]),
        load_site("Load a site as sections", local, site, SECTION_TOKENS, None),
    ]


def search(name, settings, limit, query=None):
    client = KimiSearchClient(**settings)

    def arguments():
        return {"query": query or next(queries), "limit": limit, "include_content": True}

    def command():
        return ["search", arguments()["query"], f"--limit={limit}", "--include-content"]

    own = rendered(lambda: client.search(**arguments()), lambda: client.asearch(**arguments()))
    return Case(
        name, own + tools("kimi_search", client, arguments), settings, "kimi_search", arguments, command
    )


def fetch(name, settings, url, query=""):
    client, arguments = KimiSearchClient(**settings), partial(dict, url=url, query=query)
    own = rendered(partial(client.fetch, url), partial(client.afetch, url), query=query)
    command = ["fetch", url, "--query", query] if query else ["fetch", url]
    functions = own + tools("kimi_fetch", client, arguments)
    return Case(name, functions, settings, "kimi_fetch", arguments, lambda: command)


def map_site(settings, url):
    client, arguments = KimiSearchClient(**settings), partial(dict, url=url)
    own = [partial(client.map, url), partial(client.amap, url)]
    functions = own + tools("kimi_crawl", client, arguments)
    return Case("Map", functions, settings, "kimi_crawl", arguments, lambda: ["map", url])


def crawl(settings, url):
    client, query = KimiSearchClient(**settings), next(queries)
    arguments = partial(dict, url=url, query=query)
    own = rendered(partial(client.crawl, url, query), partial(client.acrawl, url, query))
    functions = own + tools("kimi_crawl", client, arguments)
    return Case(
        "Crawl", functions, settings, "kimi_crawl", arguments, lambda: ["crawl", url, "--query", query]
    )


def retrieve(settings, limit):
    client = KimiSearchClient(**settings)
    one = langchain.KimiSearchRetriever(client=client, k=limit)
    other = llamaindex.KimiSearchRetriever(client=client, similarity_top_k=limit)
    methods = one.invoke, one.ainvoke, other.retrieve, other.aretrieve
    return Case(
        "Retrieve", [None, None, *(lambda method=method: method(next(queries)) for method in methods)]
    )


def load_pages(name, settings, max_tokens):
    options = {"client": KimiSearchClient(**settings), "max_tokens": max_tokens}
    urls = [f"{PAGE}/{i}" for i in range(10)]
    return Case(
        name, loads(langchain.KimiPageLoader(urls, **options), llamaindex.KimiPageReader(**options), urls)
    )


def load_site(name, settings, url, max_tokens, command):
    options = {"client": KimiSearchClient(**settings), "max_tokens": max_tokens}
    functions = loads(langchain.KimiSiteLoader(url, **options), llamaindex.KimiSiteReader(**options), url)
    return Case(name, functions, settings, command=command)


def loads(loader, reader, what):
    by_the_reader = partial(reader.load_data, what), partial(reader.aload_data, what)
    return [None, None, loader.load, loader.aload, *by_the_reader]


def rendered(get, aget, **options):
    """The client's two ways, with the Markdown that a tool would give."""

    async def awaited():
        return await asyncio.to_thread((await aget()).to_markdown, **options)

    return [lambda: get().to_markdown(**options), awaited]


def tools(name, client, arguments):
    one = getattr(langchain, TOOLS[name])(client=client, handle_tool_error=False)
    other = getattr(llamaindex, TOOLS[name])(client=client)
    return [
        lambda: one.invoke(arguments()),
        lambda: one.ainvoke(arguments()),
        lambda: other.call(**arguments()),
        lambda: other.acall(**arguments()),
    ]
