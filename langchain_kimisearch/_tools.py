"""The search, fetch and crawl tools."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.pydantic import get_fields
from pydantic import ValidationError

from kimisearch import ConfigurationError, KimiSearchClient, KimiSearchError
from kimisearch.tools import (
    DEFAULT_LIMIT,
    ApiKey,
    CrawlTool,
    FetchTool,
    Observation,
    SearchTool,
    Tool,
    crawling_client,
    is_default_schema,
)
from langchain_kimisearch._connected import Connected


class _Call(NamedTuple):
    """What LangChain does not hand to `_run`. Its InjectedToolCallId would break a plain `.invoke`."""

    id: str | None
    unknown: dict[str, Any]
    """The arguments that the schema drops, so that the model can be told."""


_call: ContextVar[_Call | None] = ContextVar("kimisearch_call", default=None)


def _explain(tool: type[Tool], should_raise: bool, error: ValidationError) -> str:
    failure = tool.failure(error)
    if should_raise:
        raise ToolException(str(failure)) from failure
    return str(failure)


class _KimiTool(Connected, BaseTool):
    model_config = Connected.model_config

    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"

    handle_tool_error: bool | str | Callable[[ToolException], Any] | None = True
    """By default a failure is a message that the model reads. With False, it raises `ToolException`."""

    handle_validation_error: bool | str | Callable[[Any], str] | None = None
    """By default, bad arguments are a failure like any other, with a message that says what is allowed."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_run" in vars(cls) and "_arun" not in vars(cls):  # As on any tool, async calls then use it too.
            cls._arun = BaseTool._arun  # type: ignore[method-assign]

    @abstractmethod
    def _core(self) -> Tool: ...

    def _apply_options(self) -> None:
        core = self._core()
        if is_default_schema(self.args_schema) or (self.args_schema is None and self._run_takes(core)):
            self.args_schema = core.schema
        handler = self.handle_validation_error
        if handler is None or (isinstance(handler, partial) and handler.func is _explain):
            self.handle_validation_error = partial(_explain, type(core), not self.handle_tool_error)

    def _run_takes(self, core: Tool) -> bool:
        """Whether our schema suits `_run`. If a subclass's is different, LangChain infers one from it."""
        parameters = inspect.signature(self._run).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        return takes_any or parameters.keys() - {"run_manager", "config"} == core.schema.model_fields.keys()

    def run(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        with self._answering(tool_input, kwargs.get("tool_call_id")) as arguments:
            return super().run(arguments, *args, **kwargs)

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        with self._answering(tool_input, kwargs.get("tool_call_id")) as arguments:
            return await super().arun(arguments, *args, **kwargs)

    @contextmanager
    def _answering(self, tool_input: Any, call_id: str | None) -> Iterator[dict[str, Any]]:
        names = list(get_fields(self.args_schema) if isinstance(self.args_schema, type) else self.args)
        arguments = self._core().unpack(tool_input, names[0] if names else None)
        unknown = {name: value for name, value in arguments.items() if name not in names}
        token = _call.set(_Call(call_id, unknown))
        try:
            yield arguments
        finally:
            _call.reset(token)

    def _answer(self, **arguments: Any) -> Any:
        call_id, unknown = _call.get() or (None, {})
        try:
            return self._output(self._core().call(_beside(arguments, unknown), call_id))
        except KimiSearchError as error:
            raise ToolException(str(error)) from error

    async def _aanswer(self, **arguments: Any) -> Any:
        call_id, unknown = _call.get() or (None, {})
        try:
            return self._output(await self._core().acall(_beside(arguments, unknown), call_id))
        except KimiSearchError as error:
            raise ToolException(str(error)) from error

    def _output(self, observation: Observation) -> Any:
        if self.response_format == "content":
            return observation.text
        return observation.text, observation.sources


def _beside(arguments: dict[str, Any], unknown: dict[str, Any]) -> dict[str, Any]:
    """Unknown arguments go along only to be reported. One that a user's schema hides must not take effect."""
    return {f"{name} " if name in arguments else name: value for name, value in unknown.items()} | arguments


class KimiSearchTool(_KimiTool):
    """Web search for an agent. The sources are in `ToolMessage.artifact`."""

    name: str = SearchTool.name
    description: str = SearchTool.description

    limit: int = DEFAULT_LIMIT
    """The number of results when the model names none."""

    include_content: bool = False
    """Whether to add page text when the model does not say."""

    if not TYPE_CHECKING:  # A type checker would take it that the tool has an attribute of every name.

        def __getattribute__(self, name: str) -> Any:
            """The date is renewed when it is read. The assignment makes LangChain drop its cached schema."""
            if name in ("description", "tool_call_schema"):
                written = super().__getattribute__("description")
                if (current := SearchTool.redated(written)) != written:
                    self.description = current
            return super().__getattribute__(name)

    def _core(self) -> SearchTool:
        return SearchTool(self.client, self.max_tokens, self.limit, self.include_content, self.filters)

    def _run(
        self, query: str, limit: int | None = None, include_content: bool | None = None, **_: Any
    ) -> Any:
        return self._answer(query=query, limit=limit, include_content=include_content)

    async def _arun(
        self, query: str, limit: int | None = None, include_content: bool | None = None, **_: Any
    ) -> Any:
        return await self._aanswer(query=query, limit=limit, include_content=include_content)


class KimiFetchTool(_KimiTool):
    """Lets an agent read one page, in parts or by query."""

    name: str = FetchTool.name
    description: str = FetchTool.description

    def _core(self) -> FetchTool:
        return FetchTool(self.client, self.max_tokens, self.filters)

    def _run(self, url: str, query: str | None = None, page: int | None = None, **_: Any) -> Any:
        return self._answer(url=str(url), query=query, page=page)

    async def _arun(self, url: str, query: str | None = None, page: int | None = None, **_: Any) -> Any:
        return await self._aanswer(url=str(url), query=query, page=page)


class KimiCrawlTool(_KimiTool):
    """Lets an agent ask a whole site a question, or list its pages. This machine reads the site."""

    name: str = CrawlTool.name
    description: str = CrawlTool.description

    @staticmethod
    def _client_for(client: KimiSearchClient | None, api_key: ApiKey | None) -> KimiSearchClient:
        if api_key is not None:
            raise ConfigurationError("There is no such option: api_key. A crawl needs no key.")
        return crawling_client(client)

    def _core(self) -> CrawlTool:
        return CrawlTool(self.client, self.max_tokens, self.filters)

    def _run(self, url: str, query: str | None = None, limit: int | None = None, **_: Any) -> Any:
        return self._answer(url=str(url), query=query, limit=limit)

    async def _arun(self, url: str, query: str | None = None, limit: int | None = None, **_: Any) -> Any:
        return await self._aanswer(url=str(url), query=query, limit=limit)
