"""What the messages of a conversation have shown the model, noted so that it outlasts a summary."""

import asyncio
import operator
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from hashlib import sha256
from typing import Annotated, Any, NamedTuple

from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.types import Command

from kimisearch.tools import KnownUrls

WRITTEN_BY = "lc_source"
"""The key of `additional_kwargs` that marks a message as a middleware's, although its role is the user's."""

Notes = Annotated[dict[str, Any], PrivateStateAttr, operator.or_]
"""By a name for each message, what a middleware has noted of it."""


class Shown(NamedTuple):
    """A message from the user or the developer, or the result of a tool."""

    text: str
    sources: list[dict[str, Any]]
    arguments: object | None
    """Those of the tool's call."""

    def urls(self) -> list[str]:
        known = KnownUrls()
        if self.arguments is None:
            known.add_message(self.text)
        else:
            known.add_result(self.text, self.sources, self.arguments)
        return list(known)


class NotingMiddleware(AgentMiddleware[Any, Any]):
    """It keeps a note of each message in the agent's state, and so in its checkpoints."""

    key: str
    """Where the state has the notes."""

    @abstractmethod
    def note(self, shown: Shown) -> Any:
        """What to keep of a message, as plain JSON."""

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return {self.key: self._new_notes(state["messages"], state)}

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        update = self._update_for(request)
        return ExtendedModelResponse(handler(request), update)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        update = await asyncio.to_thread(self._update_for, request)
        return ExtendedModelResponse(await handler(request), update)

    def _update_for(self, request: ModelRequest[Any]) -> Command[Any] | None:
        """The state's messages are whole, whatever other middleware has made of the prompt."""
        system = [request.system_message] if request.system_message else []
        notes = self._new_notes([*system, *request.state["messages"]], request.state)
        return Command(update={self.key: notes}) if notes else None

    def _new_notes(self, messages: Sequence[BaseMessage], state: Any) -> dict[str, Any]:
        noted = state.get(self.key, {})
        # Hash them all first. Each hash drops the GIL for an instant, and between notes that starves a loop.
        named = [(sha256(ascii(shown.text).encode()).hexdigest(), shown) for shown in shown_in(messages)]
        return {name: self.note(shown) for name, shown in named if name not in noted}


def shown_in(messages: Sequence[BaseMessage]) -> Iterator[Shown]:
    """The model's own words do not count, and nor does an error or a summary, which may repeat them."""
    arguments: dict[str | None, object] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            arguments |= {call["id"]: call["args"] for call in message.tool_calls}
        elif isinstance(message, ToolMessage):
            if message.status != "error":
                yield Shown(message.text, _sources(message.artifact), arguments.get(message.tool_call_id, {}))
        elif (
            isinstance(message, HumanMessage | SystemMessage) and WRITTEN_BY not in message.additional_kwargs
        ):
            yield Shown(message.text, [], None)


def _sources(artifact: object) -> list[dict[str, Any]]:
    """Another tool's artifact may be anything."""
    items = artifact if isinstance(artifact, list) else []
    return [
        {"url": one["url"], "title": one.get("title", ""), "text": one["text"]}
        for one in items
        if isinstance(one, dict) and isinstance(one.get("url"), str) and isinstance(one.get("text"), str)
    ]
