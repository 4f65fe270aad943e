"""Middleware for `langchain.agents.create_agent`."""

import asyncio
import json
import operator
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import asdict
from hashlib import sha256
from typing import Annotated, Any, NamedTuple, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest, hook_config
from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.types import Command

from kimisearch import InvalidRequestError
from kimisearch.tools import Citation, CrawlTool, FetchTool, KnownUrls, check_citations, skip_repeats
from langchain_kimisearch._tools import KimiCrawlTool, KimiFetchTool

WRITTEN_BY = "lc_source"
"""The key of `additional_kwargs` that marks a message as a middleware's, although its role is the user's."""
__all__ = ["CheckCitationsMiddleware", "KnownUrlsMiddleware", "SkipRepeatsMiddleware"]

_VISITING_TOOLS = (FetchTool.name, CrawlTool.name)
_MOST_PROBLEMS, _LONGEST_QUOTE = 20, 200
_SHORTEST_ECHO = 20  # Bytes. A shorter argument is a search term, which a true quotation may well hold.
_AGAIN = (
    "Write your whole answer again. Cite only pages that you were shown, and quote them exactly, with … for "
    "what you leave out. Read a page if you need to, or drop what you cannot support."
)

_Notes = Annotated[dict[str, Any], PrivateStateAttr, operator.or_]
"""By a name for each message, what a middleware has noted of it."""
_Handler = Callable[[ModelRequest[Any]], ModelResponse[Any]]
_AsyncHandler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
_Response = ExtendedModelResponse[Any]
_Outcome = ToolMessage | Command[Any]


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


def shown_in(messages: Sequence[BaseMessage]) -> Iterator[Shown]:
    """The model's own words do not count, and nor does an error or a summary, which may repeat them."""
    arguments: dict[str | None, object] = {}
    for message in messages:
        is_unmarked = WRITTEN_BY not in message.additional_kwargs
        if isinstance(message, AIMessage):
            arguments |= {call["id"]: call["args"] for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and message.status != "error":
            yield Shown(message.text, _sources(message.artifact), arguments.get(message.tool_call_id, {}))
        elif isinstance(message, HumanMessage | SystemMessage) and is_unmarked:
            yield Shown(message.text, [], None)


def _sources(artifact: object) -> list[dict[str, Any]]:
    """Another tool's artifact may be anything."""
    items = artifact if isinstance(artifact, list) else []
    return [
        {"url": one["url"], "title": one.get("title", ""), "text": one["text"]}
        for one in items
        if isinstance(one, dict) and isinstance(one.get("url"), str) and isinstance(one.get("text"), str)
    ]


class _NotingMiddleware(AgentMiddleware[Any, Any]):
    """It keeps a note of each message in the agent's state, which outlasts a summary and is checkpointed."""

    key: str
    """Where the state has the notes."""

    @abstractmethod
    def note(self, shown: Shown) -> Any:
        """What to keep of a message, as plain JSON."""

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return {self.key: self._new_notes(state["messages"], state)}

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(self, request: ModelRequest[Any], handler: _Handler) -> _Response:
        update = self._update_for(request)
        return ExtendedModelResponse(handler(request), update)

    async def awrap_model_call(self, request: ModelRequest[Any], handler: _AsyncHandler) -> _Response:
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


class _CitationsState(AgentState[Any]):
    kimisearch_sources: NotRequired[_Notes]
    kimisearch_was_told: NotRequired[Annotated[bool, PrivateStateAttr]]


class CheckCitationsMiddleware(_NotingMiddleware):
    """Tells the model, once in a run, which citations of its answer fail, and lets it answer again.

    It never changes an answer. The last message has the result in `response_metadata["citations"]`.
    """

    state_schema = _CitationsState
    key = "kimisearch_sources"

    def note(self, shown: Shown) -> dict[str, Any]:
        """Any other text is a source for each URL in it, and one of its own."""
        if not shown.sources:
            # LangChain's text is a subclass of str, which the check would copy for each of the URLs.
            text = _without_echoes(str(shown.text), shown.arguments)
            return {"sources": [], "text": text, "urls": shown.urls()}
        # The model may cite the address that it fetched, although that led to another.
        asked = shown.arguments.get("url") if isinstance(shown.arguments, dict) else None
        is_one_page = isinstance(asked, str) and len(shown.sources) == 1
        aliases = [{**shown.sources[0], "url": asked}] if is_one_page else []
        return {"sources": [*shown.sources, *aliases], "text": "", "urls": []}

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return {**super().before_agent(state, runtime), "kimisearch_was_told": False}

    @hook_config(can_jump_to=["model"])
    def after_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        answer = state["messages"][-1]
        if not isinstance(answer, AIMessage) or answer.tool_calls or state.get("kimisearch_was_told"):
            return None
        if not (failed := [one for one in self._check(answer.text, state) if one.problem]):
            return None
        problems = "".join(f"- {_explained(one)}\n" for one in failed[:_MOST_PROBLEMS])
        text = f"An automatic check found these faults in your citations:\n\n{problems}\n{_AGAIN}"
        message = HumanMessage(text, additional_kwargs={WRITTEN_BY: "citation_check"})
        return {"messages": [message], "kimisearch_was_told": True, "jump_to": "model"}

    @hook_config(can_jump_to=["model"])
    async def aafter_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.after_model, state, runtime)

    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        """A run that a tool ends has no answer of the model's, and so no citations."""
        last = state["messages"][-1]
        citations = self._check(last.text, state) if isinstance(last, AIMessage) else []
        metadata = {**last.response_metadata, "citations": list(map(asdict, citations))}
        return {"messages": [last.model_copy(update={"response_metadata": metadata})]}

    async def aafter_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _check(self, answer: str, state: Any) -> list[Citation]:
        notes = state.get(self.key, {}).values()
        sources = [source for note in notes for source in note["sources"]]
        sources += [{"url": url, "text": note["text"]} for note in notes for url in ("", *note["urls"])]
        return check_citations(str(answer), sources)


def _without_echoes(text: str, arguments: object) -> str:
    """A tool that repeats what the model gave it is no source for those words."""
    if isinstance(arguments, dict):
        arguments = list(arguments.values())
    if isinstance(arguments, list):
        for argument in arguments:
            text = _without_echoes(text, argument)
    elif isinstance(arguments, str) and len(arguments.encode()) >= _SHORTEST_ECHO and arguments in text:
        text = text.replace(arguments, "…", 1)
    return text


def _explained(citation: Citation) -> str:
    if citation.problem == "unknown_url":
        if citation.url is None:
            return "A number that you cite is not in your list of references."
        return f"You were shown no page at {citation.url}"
    quote = json.dumps((citation.quote or "")[:_LONGEST_QUOTE], ensure_ascii=False)
    return f"The quotation {quote} is not in what you were shown of {citation.url or 'any page'}"


class _KnownUrlsState(AgentState[Any]):
    kimisearch_known_urls: NotRequired[_Notes]


class KnownUrlsMiddleware(_NotingMiddleware):
    """Lets the fetch and crawl tools visit only a URL that the user, the system or a tool has given.

    Any other call is not made, and the model is told to search first.
    """

    state_schema = _KnownUrlsState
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
        if isinstance(request.tool, KimiFetchTool | KimiCrawlTool) or call["name"].endswith(_VISITING_TOOLS):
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


class SkipRepeatsMiddleware(AgentMiddleware[Any, Any]):
    """Puts a short mark in the prompt for passages that an earlier tool message shows for the same URL.

    The agent's state keeps the whole messages. List it after any middleware that removes messages from the
    prompt, so that it sees what the model will.
    """

    def wrap_model_call(self, request: ModelRequest[Any], handler: _Handler) -> ModelResponse[Any]:
        return handler(_without_repeats(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: _AsyncHandler
    ) -> ModelResponse[Any]:
        # A long conversation that this process has not seen would hold up the caller's loop.
        return await handler(await asyncio.to_thread(_without_repeats, request))


def _without_repeats(request: ModelRequest[Any]) -> ModelRequest[Any]:
    texts = [
        message.content if isinstance(message, ToolMessage) and isinstance(message.content, str) else ""
        for message in request.messages
    ]
    messages = [
        message if short == text else message.model_copy(update={"content": short})
        for message, text, short in zip(request.messages, texts, skip_repeats(texts), strict=True)
    ]
    return request.override(messages=messages)
