"""Keeping an agent to the addresses that it was given, and keeping its sources."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Self

from llama_index.core.tools import BaseTool, FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.tools.types import AsyncBaseTool, adapt_to_async_tool

from kimisearch.tools import CrawlTool, FetchTool, KnownUrls, is_default_schema
from llamaindex_kimisearch._watch import Watch, check_visit, current_watch, take_in


class KnownUrlsGuard(KnownUrls):
    """Lets the fetch and crawl tools visit only a URL that a message or a tool's result has given.

    Keep one for each conversation, and give it each message of the user's with `add_message`.
    """

    def wrap(self, tools: Iterable[BaseTool]) -> list[BaseTool]:
        """The tools for the agent."""
        return [
            (_GuardedFunction if getattr(tool, "requires_context", False) else _Guarded)(tool, self)
            for tool in tools
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON, to save beside that of the agent's `Context`."""
        return {"notes": deepcopy(self.notes)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(notes=data["notes"])


class _Guarded(AsyncBaseTool):
    def __init__(self, tool: BaseTool, known: KnownUrls) -> None:
        self._tool, self._known = adapt_to_async_tool(tool), known
        schema = tool.metadata.fn_schema  # A tool that the spec has renamed is known by that.
        has_our_url = schema is not None and is_default_schema(schema) and "url" in schema.model_fields
        self._visits = has_our_url or (tool.metadata.name or "").endswith((FetchTool.name, CrawlTool.name))

    @property
    def metadata(self) -> ToolMetadata:
        return self._tool.metadata

    def call(self, *args: Any, **kwargs: Any) -> ToolOutput:
        with self._watching(args, kwargs):
            take_in(self._known, output := self._tool.call(*args, **kwargs))
        return output

    async def acall(self, *args: Any, **kwargs: Any) -> ToolOutput:
        with self._watching(args, kwargs):
            take_in(self._known, output := await self._tool.acall(*args, **kwargs))
        return output

    @contextmanager
    def _watching(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[None]:
        self._known.add_written([args, kwargs])
        if self._visits:
            check_visit(self._known, self.metadata.name, {"url": args[0], **kwargs} if args else kwargs)
        token = current_watch.set(Watch(self._known))
        try:
            yield
        finally:
            current_watch.reset(token)


class _GuardedFunction(_Guarded, FunctionTool):
    """An agent hands its context only to a `FunctionTool`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_tool"), name)
