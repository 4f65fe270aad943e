"""Keeping an agent to the addresses that it was given."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NotRequired

from langchain.agents.middleware import AgentState, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from kimisearch import InvalidRequestError
from kimisearch.tools import CrawlTool, FetchTool, KnownUrls
from langchain_kimisearch._evidence import Notes, NotingMiddleware, Shown, shown_in
from langchain_kimisearch._tools import KimiCrawlTool, KimiFetchTool

_NAMES = (FetchTool.name, CrawlTool.name)
_Outcome = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    kimisearch_known_urls: NotRequired[Notes]


class KnownUrlsMiddleware(NotingMiddleware):
    """Lets the fetch and crawl tools visit only a URL that the user, the system or a tool has given.

    Any other call is not made, and the model is told to search first.
    """

    state_schema = _State
    key = "kimisearch_known_urls"

    def note(self, shown: Shown) -> list[str]:
        return shown.urls()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]
    ) -> _Outcome:
        return self._refusal(request) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        return await asyncio.to_thread(self._refusal, request) or await handler(request)

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        call = request.tool_call
        # By MCP, the tools come as objects of another class.
        if isinstance(request.tool, KimiFetchTool | KimiCrawlTool) or call["name"].endswith(_NAMES):
            known = KnownUrls(url for urls in request.state.get(self.key, {}).values() for url in urls)
            if "@" in str(call["args"]):  # The notes have no logins.
                for shown in shown_in(request.state["messages"]):
                    if shown.arguments is None:
                        known.add_message(shown.text)
            try:
                known.check(call["args"])
            except InvalidRequestError as error:
                text = f"Error: {call['name']} failed. {error}"
                return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")
        return None
