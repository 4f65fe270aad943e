"""Middleware for `langchain.agents.create_agent`."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest, hook_config
from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import AIMessage, HumanMessage, ToolCall, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.types import Command

from kimisearch.tools import Citation, KnownUrls, check_citations, skip_repeats
from langchain_kimisearch._watch import NOTES, WRITTEN_BY, UnknownUrlError, Watch, current_watch, take_in

__all__ = ["CheckCitationsMiddleware", "KnownUrlsMiddleware", "SkipRepeatsMiddleware"]

_MOST_PROBLEMS, _LONGEST_QUOTE = 20, 200
_HAS_RUN = "has run"
"""The name of an empty note. Before it, no model of this agent can have had a hand in the system prompt."""
_NOT_CHECKED = Citation(None, None, None, "not_checked")
_AGAIN = (
    "Write your whole answer again. Cite only pages that you were shown, and quote them exactly, with … for "
    "what you leave out. Read a page if you need to, or drop what you cannot support."
)

_Handler = Callable[[ModelRequest[Any]], ModelResponse[Any]]
_AsyncHandler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
_Response = ExtendedModelResponse[Any]
_Outcome = ToolMessage | Command[Any]


def _merged(notes: dict[str, Any], updates: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return notes | {name: note for update in updates for name, note in update.items()}


class _State(AgentState[Any]):
    # A checkpoint stores any other kind of key whole, at each change.
    kimisearch_notes: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, DeltaChannel(_merged)]]
    kimisearch_was_told: NotRequired[Annotated[bool, PrivateStateAttr]]


def _known(state: Any) -> KnownUrls:
    """A subagent shares what the agent above it knows, and keeps nothing in its own state."""
    watch = current_watch.get()
    return watch.known if watch else KnownUrls(notes=state.get(NOTES))


def _new_notes(known: KnownUrls, state: Any) -> dict[str, Any]:
    noted = state.get(NOTES, {})
    return {name: note for name, note in list(known.notes.items()) if name not in noted}


class _NotingMiddleware(AgentMiddleware[Any, Any]):
    """It keeps a note of each message in the agent's state, which outlasts a summary and is checkpointed."""

    state_schema = _State
    _guards = False

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        is_nested = current_watch.get() is not None
        take_in(known := _known(state), state["messages"], is_nested)
        return {"kimisearch_was_told": False} | ({} if is_nested else {NOTES: _new_notes(known, state)})

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    @contextmanager
    def _watching(self, request: ModelRequest[Any] | ToolCallRequest) -> Iterator[Watch | None]:
        """It gives None if the notes are kept elsewhere: by the other middleware, or by an agent above."""
        outer = current_watch.get()
        is_guarded = self._guards or bool(outer and outer.is_guarded)
        if outer and outer.runtime is request.runtime:
            outer.is_guarded = is_guarded
            yield None
            return
        token = current_watch.set(watch := Watch(_known(request.state), request.runtime, is_guarded))
        try:
            yield None if outer else watch
        finally:
            current_watch.reset(token)

    def wrap_model_call(self, request: ModelRequest[Any], handler: _Handler) -> _Response:
        with self._watching(request) as watch:
            _before_model(watch, request)
            return _after_model(watch, request, handler(request))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: _AsyncHandler) -> _Response:
        with self._watching(request) as watch:
            await asyncio.to_thread(_before_model, watch, request)
            return _after_model(watch, request, await handler(request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]
    ) -> _Outcome:
        with self._watching(request) as watch:
            try:
                _stop_unknown_visit(request.tool_call)
                return _with_notes(watch, request, handler(request))
            except UnknownUrlError as error:
                return _with_notes(watch, request, _refusal(request, error))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        with self._watching(request) as watch:
            try:
                _stop_unknown_visit(request.tool_call)
                return _with_notes(watch, request, await handler(request))
            except UnknownUrlError as error:
                return _with_notes(watch, request, _refusal(request, error))


def _before_model(watch: Watch | None, request: ModelRequest[Any]) -> None:
    """The state's messages are whole, whatever other middleware has made of the prompt."""
    if watch:
        take_in(watch.known, request.state["messages"])
        watch.trusts_prompts = _HAS_RUN not in watch.known.notes
        watch.known.notes[_HAS_RUN] = {}


def _after_model(watch: Watch | None, request: ModelRequest[Any], response: ModelResponse[Any]) -> _Response:
    take_in(known := _known(request.state), [one for one in response.result if isinstance(one, AIMessage)])
    notes = _new_notes(known, request.state) if watch else {}
    return ExtendedModelResponse(response, Command(update={NOTES: notes}) if notes else None)


def _stop_unknown_visit(call: ToolCall) -> None:
    if watch := current_watch.get():
        watch.stop_unknown_visit(call["name"], call["args"], call["id"])


def _refusal(request: ToolCallRequest, error: Exception) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(error), tool_call_id=call["id"], name=call["name"], status="error")


def _with_notes(watch: Watch | None, request: ToolCallRequest, outcome: _Outcome) -> _Outcome:
    """What was seen inside a call goes with its message, and so also with a history that a program keeps."""
    update = outcome.update if isinstance(outcome, Command) else {"messages": [outcome]}
    for message in update.get("messages", ()) if watch and isinstance(update, dict) else ():
        if isinstance(message, HumanMessage):  # A tool has written it.
            message.response_metadata[NOTES] = {}
        elif watch and isinstance(message, ToolMessage) and (notes := _new_notes(watch.known, request.state)):
            message.response_metadata.setdefault(NOTES, notes)
    return outcome


class KnownUrlsMiddleware(_NotingMiddleware):
    """Lets the fetch and crawl tools visit only a URL that the user, the system or a tool has given.

    Any other call is not made, in this agent or in one below it, and the model is told to search first.
    """

    _guards = True


class CheckCitationsMiddleware(_NotingMiddleware):
    """Tells the model, once in a run, which citations of its answer fail, and lets it answer again.

    It never changes an answer. The last message has the result in `response_metadata["citations"]`.
    """

    # A jump from `after_model` would skip other middleware's hooks, such as one that counts the calls.
    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        known, last, answer = _known(state), state["messages"][-1], state.get("structured_response")
        reply = next((one for one in reversed(state["messages"]) if isinstance(one, AIMessage)), None)
        if answer is None and isinstance(last, AIMessage) and not last.tool_calls:
            answer = str(last.text)
        citations = [_NOT_CHECKED] if answer is None else check_citations(answer, known.sources)
        failed = [one for one in citations if one.problem and one != _NOT_CHECKED]
        if reply is None or reply.id not in known.notes:  # A limit or a guardrail has ended the run.
            citations = citations or [_NOT_CHECKED]
        elif failed and not state.get("kimisearch_was_told"):
            problems = "".join(f"- {_explained(one)}\n" for one in failed[:_MOST_PROBLEMS])
            text = f"An automatic check found these faults in your citations:\n\n{problems}\n{_AGAIN}"
            mark = {WRITTEN_BY: "citation_check"}
            message = HumanMessage(text, additional_kwargs=mark, response_metadata=mark)
            rejected = reply.model_copy(update={"response_metadata": {**reply.response_metadata, **mark}})
            return {"messages": [rejected, message], "kimisearch_was_told": True, "jump_to": "model"}
        metadata = {**last.response_metadata, "citations": list(map(asdict, citations))}
        return {"messages": [last.model_copy(update={"response_metadata": metadata})]}

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)


def _explained(citation: Citation) -> str:
    if citation.problem == "unknown_url":
        if citation.url is None:
            return "A number that you cite is not in your list of references."
        return f"You were shown no page at {citation.url}"
    quote = json.dumps((citation.quote or "")[:_LONGEST_QUOTE], ensure_ascii=False)
    return f"The quotation {quote} is not in what you were shown of {citation.url or 'any page'}"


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
