"""Keeping an agent to the addresses that it was given."""

from collections.abc import Iterable
from typing import Any

from llama_index.core.tools import BaseTool, FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.tools.types import AsyncBaseTool, adapt_to_async_tool

from kimisearch import InvalidRequestError
from kimisearch.tools import KnownUrls, Observation, is_default_schema
from llamaindex_kimisearch._tools import KimiCrawlTool, KimiFetchTool


class KnownUrlsGuard(KnownUrls):
    """Lets the fetch and crawl tools visit only a URL that a message or a tool's result has given.

    Keep one for each conversation, and give it each message of the user's with `add_message`.
    """

    def wrap(self, tools: Iterable[BaseTool]) -> list[BaseTool]:
        """The tools for the agent. One that takes the workflow's context is left out of the guard."""
        return [
            tool if isinstance(tool, FunctionTool) and tool.requires_context else _Guarded(tool, self)
            for tool in tools
        ]


class _Guarded(AsyncBaseTool):
    def __init__(self, tool: BaseTool, known: KnownUrls) -> None:
        self._tool, self._known = adapt_to_async_tool(tool), known
        schema = tool.metadata.fn_schema  # A tool that the spec has renamed is known by that.
        has_our_url = schema is not None and is_default_schema(schema) and "url" in schema.model_fields
        self._visits = isinstance(tool, KimiFetchTool | KimiCrawlTool) or has_our_url

    @property
    def metadata(self) -> ToolMetadata:
        return self._tool.metadata

    def call(self, *args: Any, **kwargs: Any) -> ToolOutput:
        self._check(args, kwargs)
        return self._noted(self._tool.call(*args, **kwargs), (args, kwargs))

    async def acall(self, *args: Any, **kwargs: Any) -> ToolOutput:
        self._check(args, kwargs)
        return self._noted(await self._tool.acall(*args, **kwargs), (args, kwargs))

    def _check(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if self._visits:
            try:
                self._known.check({"url": args[0], **kwargs} if args else kwargs)
            except InvalidRequestError as error:
                raise InvalidRequestError(f"Error: {self.metadata.name} failed. {error}") from None

    def _noted(self, output: ToolOutput, arguments: object) -> ToolOutput:
        if not output.is_error:
            sources = output.raw_output.sources if isinstance(output.raw_output, Observation) else ()
            self._known.add_result(output.content, sources, arguments)
        return output
