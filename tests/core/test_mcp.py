"""`kimisearch mcp`, through the SDK's own client."""

import os
import sys

from mcp import Client, StdioServerParameters, stdio_client

from kimisearch.tools import FetchTool, SearchTool
from tests.support import Answer, log_in


def server(*options):
    arguments = ["-m", "kimisearch", "mcp", *options]
    return Client(
        stdio_client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))
    )


async def test_it_serves_the_same_schemas_and_text_with_the_saved_login(sandbox):
    log_in(sandbox.base_url())
    search, fetch = SearchTool(sandbox.client(), 300), FetchTool(sandbox.client(), 300)
    calls = [
        (search, {"query": "class", "limit": "2", "include_content": True}),
        (fetch, {"url": "docs.python.example/compound", "page": 2}),
    ]
    async with server("--max-tokens", "300") as client:
        listed = (await client.list_tools()).tools
        for (tool, arguments), offered in zip(calls, listed, strict=True):
            assert (offered.name, offered.description) == (tool.name, tool.description)
            assert offered.input_schema == tool.schema.model_json_schema()
            assert offered.annotations.read_only_hint
            result = await client.call_tool(tool.name, arguments)
            assert (result.is_error, result.content[0].text) == (False, tool.run(arguments).text)
        sandbox.fail(401)
        for name, arguments in (("kimi_search", {"query": "loop"}), ("kimi_search", {}), ("other", {})):
            failed = await client.call_tool(name, arguments)
            assert (failed.is_error, failed.content[0].text[:6]) == (True, "Error:")


async def test_it_does_not_offer_a_fetch_that_can_only_fail(service, home):
    (home / "config.toml").write_text(f'provider = "searxng"\nbase_url = "{service.url}"')
    async with server() as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["kimi_search"]


async def test_with_the_fetcher_and_no_key_it_serves_fetch_and_crawl(service, home):
    service.says(Answer(200, "<h1>Tides</h1><p>They turn at six.", {"Content-Type": "text/html"}))
    (home / "config.toml").write_text(f'fetcher = "local"\nallow_hosts = ["{service.host}"]')
    async with server() as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["kimi_fetch", "kimi_crawl"]
        result = await client.call_tool("kimi_crawl", {"url": service.url, "query": "tides"})
        assert "They turn at six." in result.content[0].text
