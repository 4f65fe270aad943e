"""The MCP server: the tools over standard input and output, on versions 1 and 2 of the SDK.

The two versions name their models' fields differently, so models are built from the protocol's own names.
"""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any

from anyio import create_task_group
from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel

from kimisearch._auth.storage import find_session_bus
from kimisearch._client.client import KimiSearchClient
from kimisearch._exceptions import ConfigurationError, KimiSearchError
from kimisearch._version import __version__
from kimisearch.tools import DEFAULT_LIMIT, CrawlTool, FetchTool, SearchTool, Tool
from kimisearch.tools._schemas import search_arguments

_NAME = "kimisearch"
_READ_ONLY = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": True}
_PROGRESS_INTERVAL = 1  # In seconds. The least patient hosts wait for 5.
_DATE_CHECK_INTERVAL = 60  # In seconds. One sleep until midnight would overrun on a laptop that is suspended.

_ReportProgress = Callable[[float], Awaitable[None]]


class _Offer:
    """The list of tools. A host keeps it until it is told of a change, and the date in it changes daily."""

    def __init__(self, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        self._tools: dict[str, Tool] = {}
        self._listed: list[types.Tool] = []
        self._announce: Callable[[], Awaitable[None]] | None = None

    def tools(self) -> dict[str, Tool]:
        """Settings that do not work are read again each time, so that a login needs no restart."""
        if not self._tools:
            client = KimiSearchClient()
            offered: list[Tool] = [SearchTool(client, self._max_tokens)] if client.can_search else []
            if client.can_fetch:
                offered.append(FetchTool(client, self._max_tokens))
            if client.can_crawl:
                offered.append(CrawlTool(client, self._max_tokens))
            self._tools = {tool.name: tool for tool in offered}
        return self._tools

    def listed(self, announce: Callable[[], Awaitable[None]]) -> list[types.Tool]:
        """A host shows nothing of why a server has exited, so a call must be there to say what is wrong."""
        try:
            self._listed = [_described(tool, tool.schema) for tool in self.tools().values()]
        except ConfigurationError:
            search = _described(SearchTool, search_arguments(DEFAULT_LIMIT, False))
            self._listed = [search, _described(FetchTool, FetchTool.schema)]
        self._announce = announce
        return self._listed

    async def announce_changes(self) -> None:
        while True:
            await asyncio.sleep(_DATE_CHECK_INTERVAL)
            known = self._listed
            if self._announce and self.listed(self._announce) != known:
                await self._announce()


def serve(max_tokens: int) -> None:
    """Serve until the client closes standard input, or until Ctrl-C."""
    # The SDK's reader cannot be cancelled, so a KeyboardInterrupt would wait for the next line of input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    find_session_bus()
    offer = _Offer(max_tokens)
    server = _server_on_sdk_1(offer) if version("mcp").startswith("1.") else _server_on_sdk_2(offer)
    asyncio.run(_run(server, offer))


async def _run(server: Server[Any], offer: _Offer) -> None:
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    async with stdio_server() as (received, sent), create_task_group() as tasks:
        tasks.start_soon(offer.announce_changes)
        await server.run(received, sent, options)
        tasks.cancel_scope.cancel()


def _server_on_sdk_1(offer: _Offer) -> Any:
    server: Any = Server(_NAME, version=__version__)

    async def list_tools() -> list[types.Tool]:
        return offer.listed(server.request_context.session.send_tool_list_changed)

    async def report_progress(progress: float) -> None:
        context = server.request_context
        if context.meta and context.meta.progressToken is not None:
            await context.session.send_progress_notification(context.meta.progressToken, progress)

    async def call_tool(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        return await _call(offer, name, arguments, report_progress)

    server.list_tools()(list_tools)
    server.call_tool(validate_input=False)(call_tool)  # The tools accept more than their schemas say.
    return server


def _server_on_sdk_2(offer: _Offer) -> Server[Any]:
    from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

    bus = InMemorySubscriptionBus()

    async def announce(session: Any) -> None:
        """The session reaches hosts on the older protocols, and the bus those that must subscribe."""
        await session.send_tool_list_changed()
        await bus.publish(ToolsListChanged())

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=offer.listed(partial(announce, context.session)))

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await _call(offer, params.name, params.arguments or {}, context.session.report_progress)

    return Server(
        _NAME,
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(bus),
    )


async def _call(
    offer: _Offer, name: str, arguments: dict[str, Any], report_progress: _ReportProgress
) -> types.CallToolResult:
    """Run a tool, and meanwhile report the seconds that it has taken."""
    try:
        tools = offer.tools()
    except ConfigurationError as error:
        return _result(f"Error: kimisearch is not set up. Tell the user this. {error}", is_error=True)
    if name not in tools:
        return _result(f"Error: there is no such tool. Choose from {', '.join(tools)}.", is_error=True)
    call = asyncio.create_task(tools[name].arun(arguments))
    try:
        for seconds in count(_PROGRESS_INTERVAL, _PROGRESS_INTERVAL):
            await asyncio.wait([call], timeout=_PROGRESS_INTERVAL)
            if call.done():
                break
            await report_progress(seconds)
        return _result(call.result().text, is_error=False)
    except KimiSearchError as error:
        return _result(str(error), is_error=True)
    finally:
        call.cancel()


def _described(tool: Tool | type[Tool], arguments: type[BaseModel]) -> types.Tool:
    schema = arguments.model_json_schema()
    return types.Tool.model_validate(
        {"name": tool.name, "description": tool.description, "inputSchema": schema, "annotations": _READ_ONLY}
    )


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    """Text alone, because several hosts show a model only the structured content where there is any."""
    content = [{"type": "text", "text": text}]
    return types.CallToolResult.model_validate({"content": content, "isError": is_error})
