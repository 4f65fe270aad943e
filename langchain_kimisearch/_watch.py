"""Reading an agent's messages, and watching for the models and tools that run inside one of its calls."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from kimisearch import InvalidRequestError
from kimisearch.tools import CrawlTool, FetchTool, KnownUrls

WRITTEN_BY = "lc_source"
"""The key of `additional_kwargs` that marks a message as a middleware's, although its role is the user's."""
NOTES, TOOL = "kimisearch_notes", "kimisearch_tool"
"""Keys of a tool message's `response_metadata`: what was seen inside the call, and our name for the tool."""
VISITING_TOOLS = (FetchTool.name, CrawlTool.name)  # By MCP, they are known only by the end of their names.
# In deepagents. The subagent may have run in another process.
_REPORTING_TOOLS = ("task", "check_async_task")


class UnknownUrlError(InvalidRequestError):
    """It ends the run of a subagent whose tool cannot be stopped in any other way."""


def take_in(known: KnownUrls, messages: Sequence[BaseMessage], is_nested: bool = False) -> None:
    """In a nested run, the user's role is played by a model."""
    new = [message for message in messages if message.id not in known.notes]
    for message in new:  # First, since one call may have read what a subagent beside it wrote.
        known.notes.update(message.response_metadata.get(NOTES, {}))
    calls = {call["id"]: call for one in messages if isinstance(one, AIMessage) for call in one.tool_calls}
    for message in new:
        text, name = str(message.text), message.id or ""
        if isinstance(message, AIMessage):
            thoughts = [block.get("reasoning") for block in message.content_blocks]
            arguments = [call["args"] for call in (*message.tool_calls, *message.invalid_tool_calls)]
            known.add_written([text, *thoughts, *arguments], name)
        elif WRITTEN_BY in message.additional_kwargs:
            known.add_written(text, name)
        elif isinstance(message, HumanMessage | SystemMessage):
            known.add_message(text, may_echo=is_nested or NOTES in message.response_metadata)
        elif isinstance(message, ToolMessage) and message.status != "error":
            call = calls.get(message.tool_call_id, {"name": message.name or "", "args": {}})
            if call["name"] in _REPORTING_TOOLS:
                known.add_written(text, name)
            else:
                tool = message.response_metadata.get(TOOL, call["name"])
                known.add_result(text, _sources(message.artifact), call["args"], tool, name)


def _sources(artifact: object) -> list[dict[str, Any]]:
    """Another tool's artifact may be anything."""
    items = [one for one in artifact if isinstance(one, dict)] if isinstance(artifact, list) else []
    return [one for one in items if isinstance(one.get("url"), str) and isinstance(one.get("text"), str)]


class Watch(BaseCallbackHandler):
    """LangChain gives it to every run that starts while it is the `current_watch`, however deep."""

    raise_error = True

    def __init__(self, known: KnownUrls, runtime: object, is_guarded: bool) -> None:
        self.known, self.runtime, self.is_guarded = known, runtime, is_guarded
        self.trusts_prompts = self._saw_a_model = False

    def refusal(self, tool: str, arguments: object, call_id: str | None) -> str | None:
        """Why a fetch or a crawl may not be made. One that no model asked for is the developer's own."""
        try:
            if self.is_guarded and (call_id or self._saw_a_model):
                self.known.check(arguments)
        except InvalidRequestError as error:
            return f"Error: {tool} failed. {error}"
        return None

    def stop_unknown_visit(self, tool: str, arguments: object, call_id: str | None) -> None:
        if tool.endswith(VISITING_TOOLS) and (refusal := self.refusal(tool, arguments, call_id)):
            raise UnknownUrlError(refusal)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **run: Any) -> None:
        self.stop_unknown_visit(serialized["name"], run.get("inputs") or input_str, run.get("tool_call_id"))

    def on_chain_start(self, serialized: dict[str, Any], inputs: Any, **run: Any) -> None:
        """Each step of an agent gets its state, so a run that is resumed shows all that came before."""
        if isinstance(inputs, dict) and isinstance(messages := inputs.get("messages"), list):
            take_in(self.known, [one for one in messages if isinstance(one, BaseMessage)], is_nested=True)

    def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], **run: Any) -> None:
        """Only here is the system prompt final. A summariser's user message is the whole conversation."""
        for prompt in messages:
            kept = [one for one in prompt if one.type != "human" or WRITTEN_BY in one.additional_kwargs]
            take_in(self.known, kept, is_nested=not self.trusts_prompts)

    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        self._saw_a_model = True
        for generation in (one for choices in response.generations for one in choices):
            take_in(self.known, [getattr(generation, "message", None) or AIMessage(generation.text)])


current_watch: ContextVar[Watch | None] = ContextVar("kimisearch_watch", default=None)
register_configure_hook(current_watch, inheritable=True)
