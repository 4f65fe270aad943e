"""Use an installed kimisearch, outside the checkout. The argument is the one extra that it has."""

import asyncio
import os
import subprocess
import sys
import time
from importlib.metadata import files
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
    site = Server(lambda request: Answer(200, "<h1>Tides</h1>", {"Content-Type": "text/html"}))
    client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[site.host]))
    assert client.fetch(site.url).markdown == "# Tides"
    return client.search(QUERY).to_markdown()


def mcp():
    from mcp import Client, StdioServerParameters

    async def call():
        async with Client(
            StdioServerParameters(command=COMMAND, args=["mcp"], env=dict(os.environ))
        ) as client:
            return (await client.call_tool("kimi_search", {"query": QUERY})).content[0].text

    return asyncio.run(call())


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
assert [name for name, module in MODULES.items() if find_spec(module)] == [extra] * (extra != "core")
with Sandbox() as sandbox:
    os.environ |= {"MOONSHOT_API_KEY": "sk-installed", "MOONSHOT_BASE_URL": sandbox.base_url()}
    text = globals()[extra]()
assert "URL: https://docs.python.example/assert" in text, text
print(f"{extra}: searched")
