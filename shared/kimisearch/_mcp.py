"""The MCP server: the tools over standard input and output."""

import asyncio
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from kimisearch._client.client import KimiSearchClient
from kimisearch._exceptions import KimiSearchError
from kimisearch._version import __version__
from kimisearch.tools import CrawlTool, FetchTool, SearchTool, Tool

_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=True
)


def serve(max_tokens: int) -> None:
    """Serve until the client closes standard input."""
    client = KimiSearchClient()
    offered: list[Tool] = [SearchTool(client, max_tokens)] if client.can_search else []
    if client.can_fetch:
        offered.append(FetchTool(client, max_tokens))
    if client.can_crawl:
        offered.append(CrawlTool(client, max_tokens))
    tools = {tool.name: tool for tool in offered}

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_described, tools.values())))

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in tools:
            return _result(f"Error: there is no such tool. Choose from {', '.join(tools)}.", is_error=True)
        try:
            return _result((await tools[params.name].arun(params.arguments or {})).text, is_error=False)
        except KimiSearchError as error:
            return _result(str(error), is_error=True)

    async def main() -> None:
        server = Server("kimisearch", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (received, sent):
            await server.run(received, sent, server.create_initialization_options())

    asyncio.run(main())


def _described(tool: Tool) -> types.Tool:
    schema = tool.schema.model_json_schema()
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=schema, annotations=_READ_ONLY
    )


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)
