"""Use an installed kimisearch, outside the checkout. The argument is the one extra that it has.

Two arguments are not extras: "core" has none, and "adapters" has `mcp` beside langchain-mcp-adapters.
"""

import asyncio
import os
import subprocess
import sys
import time
from importlib.metadata import files, version
from importlib.util import find_spec
from pathlib import Path

from kimisearch import KimiSearchClient, LocalFetcher
from kimisearch.testing import Sandbox
from kimisearch.testing._server import Answer, Server

QUERY = "assert statement"
COMMAND = str(Path(sys.executable).with_name("kimisearch"))
MODULES = {
    "langchain": "langchain_core",
    "llamaindex": "llama_index",
    "local": "selectolax",
    "mcp": "mcp",
    "redis": "redis",
}
EXPECTED = {"core": [], "adapters": ["langchain", "mcp"]}
HTML = {"Content-Type": "text/html"}
PAGES = {
    "/": '<title>Harbour</title><h1>Harbour</h1><p>Boats moor here. See <a href="/tides">the tides</a>.',
    "/tides": "<title>Tides</title><h1>Tides</h1><p>The tides turn at six.",
}


def core():
    return subprocess.check_output([COMMAND, "search", QUERY], text=True)


def langchain():
    from langchain_kimisearch import KimiPageLoader, KimiSearchTool

    assert KimiPageLoader("https://docs.python.example/assert").load()
    return KimiSearchTool().invoke({"query": QUERY})


def llamaindex():
    from llamaindex_kimisearch import KimiPageReader, KimiSearchTool

    assert KimiPageReader().load_data("https://docs.python.example/assert")
    return KimiSearchTool().call(query=QUERY).content


def local():
    def answer(request):
        return Answer(200 if request.path in PAGES else 404, PAGES.get(request.path, ""), HTML)

    site = Server(answer)
    client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[site.host]))
    tides = f"{site.url}/tides"
    assert client.fetch(tides).markdown == "# Tides\n\nThe tides turn at six."
    assert [link.url for link in client.map(site.url)] == [f"{site.url}/", tides]
    assert "The tides turn at six." in client.crawl(site.url, "when do the tides turn").to_markdown()
    return client.search(QUERY).to_markdown()


def mcp():
    """Alone, the extra brings version 2 of the SDK."""
    from mcp import Client, StdioServerParameters

    async def call():
        async with Client(StdioServerParameters(**mcp_server())) as client:
            return (await client.call_tool("kimi_search", {"query": QUERY})).content[0].text

    return asyncio.run(call())


def adapters():
    from langchain_mcp_adapters.client import MultiServerMCPClient

    async def call():
        client = MultiServerMCPClient({"kimisearch": {"transport": "stdio", **mcp_server()}})
        tools = {tool.name: tool for tool in await client.get_tools()}
        return (await tools["kimi_search"].ainvoke({"query": QUERY}))[0]["text"]

    print(f"langchain-mcp-adapters {version('langchain-mcp-adapters')} with mcp {version('mcp')}")
    return asyncio.run(call())


def mcp_server():
    return {"command": COMMAND, "args": ["mcp"], "env": dict(os.environ)}


def redis():
    socket = Path("redis.sock").absolute()
    start = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
    with subprocess.Popen(start, stdout=subprocess.DEVNULL) as server:
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.05)
            os.environ["KIMISEARCH_STORE"] = f"unix://{socket}"
            text = core()
            assert KimiSearchClient().search(QUERY).cached
            return text
        finally:
            server.kill()


extra = sys.argv[1]
assert sum(file.name == "py.typed" for file in files("kimisearch")) == 3
assert [name for name, module in MODULES.items() if find_spec(module)] == EXPECTED.get(extra, [extra])
with Sandbox() as sandbox:
    os.environ |= {"MOONSHOT_API_KEY": "sk-installed", "MOONSHOT_BASE_URL": sandbox.base_url()}
    text = globals()[extra]()
assert "URL: https://docs.python.example/assert" in text, text
print(f"{extra}: searched")
