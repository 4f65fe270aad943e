"""The search and fetch tools."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

from langchain_core.tools import BaseTool, ToolException

from kimisearch import KimiSearchError, SearchFilters
from kimisearch.tools import DEFAULT_LIMIT, FetchTool, Observation, SearchTool
from langchain_kimisearch._connected import Connected

# LangChain's own way to pass the id, InjectedToolCallId, would break a plain `.invoke`.
_call_id: ContextVar[str | None] = ContextVar("kimisearch_call_id", default=None)


class _KimiTool(BaseTool, Connected):
    model_config = Connected.model_config

    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"

    handle_tool_error: bool | str | Callable[[ToolException], Any] | None = True
    """By default a failure is a message that the model reads. With False, it raises `ToolException`."""

    @abstractmethod
    def _core(self) -> SearchTool | FetchTool: ...

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        schema = self._core().schema
        self.args_schema = self.args_schema or schema

    def run(self, *args: Any, **kwargs: Any) -> Any:
        with _answering(kwargs.get("tool_call_id")):
            return super().run(*args, **kwargs)

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        with _answering(kwargs.get("tool_call_id")):
            return await super().arun(*args, **kwargs)

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        """Leave the checking to the core, whose errors name the range and are the same in any framework."""
        return (tool_input if isinstance(tool_input, dict) else {next(iter(self.args)): tool_input},), {}

    def _run(self, arguments: dict[str, Any]) -> Any:
        try:
            return self._output(self._core().run(arguments, _call_id.get()))
        except KimiSearchError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, arguments: dict[str, Any]) -> Any:
        try:
            return self._output(await self._core().arun(arguments, _call_id.get()))
        except KimiSearchError as error:
            raise ToolException(str(error)) from error

    def _output(self, observation: Observation) -> Any:
        return (
            observation.text if self.response_format == "content" else (observation.text, observation.sources)
        )


@contextmanager
def _answering(call_id: str | None) -> Iterator[None]:
    token = _call_id.set(call_id)
    try:
        yield
    finally:
        _call_id.reset(token)


class KimiSearchTool(_KimiTool):
    """Web search for an agent. The sources are in `ToolMessage.artifact`."""

    name: str = SearchTool.name
    description: str = SearchTool.description

    limit: int = DEFAULT_LIMIT
    """The number of results when the model names none."""

    include_content: bool = False
    """Whether to add page text when the model does not say."""

    filters: SearchFilters | None = None
    """Sites and dates to keep to. The model can neither see nor change them."""

    def _core(self) -> SearchTool:
        return SearchTool(self.client, self.max_tokens, self.limit, self.include_content, self.filters)


class KimiFetchTool(_KimiTool):
    """Lets an agent read one page, in parts or by query."""

    name: str = FetchTool.name
    description: str = FetchTool.description

    def _core(self) -> FetchTool:
        return FetchTool(self.client, self.max_tokens)
