"""What the messages of a conversation have shown the model."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from kimisearch.tools import KnownUrls

WRITTEN_BY = "lc_source"
"""The key of `additional_kwargs` that marks a message as a middleware's, although its role is the user's."""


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
