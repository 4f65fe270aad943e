"""The search, fetch and crawl tools."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.pydantic import get_fields
from pydantic import ValidationError

from kimisearch import ConfigurationError, KimiSearchClient, KimiSearchError, tools
from langchain_kimisearch._connected import Connected
from langchain_kimisearch._watch import TOOL, VISITING_TOOLS, current_watch

_Named = dict[str, Any]
_call: ContextVar[tuple[str | None, _Named] | None] = ContextVar("kimisearch_call", default=None)
"""What LangChain does not hand to `_run`: the call's id, and the arguments that the schema drops.

Its InjectedToolCallId would break a plain `.invoke`.
"""


def _explain(tool: type[tools.Tool], should_raise: bool, error: ValidationError) -> str:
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
    def _core(self) -> tools.Tool: ...

    def _apply_options(self) -> None:
        core = self._core()
        if tools.is_default_schema(self.args_schema) or (self.args_schema is None and self._run_takes(core)):
            self.args_schema = core.schema
        handler = self.handle_validation_error
        if handler is None or (isinstance(handler, partial) and handler.func is _explain):
            self.handle_validation_error = partial(_explain, type(core), not self.handle_tool_error)

    def _run_takes(self, core: tools.Tool) -> bool:
        """Whether our schema suits `_run`. If a subclass's is different, LangChain infers one from it."""
        parameters = inspect.signature(self._run).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        return takes_any or parameters.keys() - {"run_manager", "config"} == core.schema.model_fields.keys()

    def run(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        with self._answering(tool_input, call_id := kwargs.get("tool_call_id")) as arguments:
            return self._refusal(tool_input, call_id) or self._marked(super().run(arguments, *args, **kwargs))

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        with self._answering(tool_input, call_id := kwargs.get("tool_call_id")) as arguments:
            refusal = self._refusal(tool_input, call_id)
            return refusal or self._marked(await super().arun(arguments, *args, **kwargs))

    def _refusal(self, tool_input: Any, call_id: str | None) -> ToolMessage | str | None:
        """In a subagent, the guard of the agent above it holds."""
        if (watch := current_watch.get()) is None or self._core().name not in VISITING_TOOLS:
            return None
        text = watch.refusal(self.name, tool_input, call_id)
        return (
            ToolMessage(text, tool_call_id=call_id, name=self.name, status="error")
            if text and call_id
            else text
        )

    def _marked(self, output: Any) -> Any:
        """With no artifact and another name, nothing else would tell that the message is an observation."""
        if isinstance(output, ToolMessage) and self.response_format == "content":
            output.response_metadata[TOOL] = self._core().name
        return output

    @contextmanager
    def _answering(self, tool_input: Any, call_id: str | None) -> Iterator[dict[str, Any]]:
        names = list(get_fields(self.args_schema) if isinstance(self.args_schema, type) else self.args)
        arguments = self._core().unpack(tool_input, names[0] if names else None)
        unknown = {name: value for name, value in arguments.items() if name not in names}
        token = _call.set((call_id, unknown))
        try:
            yield arguments
        finally:
            _call.reset(token)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        core = self._core()
        try:
            return self._output(core.call(*_arguments_and_id(core, args, kwargs)))
        except KimiSearchError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, *args: Any, **kwargs: Any) -> Any:
        core = self._core()
        try:
            return self._output(await core.acall(*_arguments_and_id(core, args, kwargs)))
        except KimiSearchError as error:
            raise ToolException(str(error)) from error

    def _output(self, observation: tools.Observation) -> Any:
        if self.response_format == "content":
            return observation.text
        return observation.text, observation.sources


def _arguments_and_id(core: tools.Tool, args: Sequence[Any], kwargs: _Named) -> tuple[_Named, str | None]:
    """Unknown arguments go along only to be reported. One that a user's schema hides must not take effect."""
    call_id, unknown = _call.get() or (None, {})
    names = core.schema.model_fields
    arguments = {name: kwargs.get(name) for name in names} | dict(zip(names, args, strict=False))
    if arguments.get("url"):  # A user's schema may have made an `HttpUrl` of it.
        arguments["url"] = str(arguments["url"])
    reported = {f"{name} " if name in arguments else name: value for name, value in unknown.items()}
    return reported | arguments, call_id


class KimiSearchTool(_KimiTool):
    """Web search for an agent. The sources are in `ToolMessage.artifact`."""

    name: str = tools.SearchTool.name
    description: str = tools.SearchTool.description

    limit: int = tools.DEFAULT_LIMIT
    """The number of results when the model names none."""

    include_content: bool = False
    """Whether to add page text when the model does not say."""

    if not TYPE_CHECKING:  # A type checker would take it that the tool has an attribute of every name.

        def __getattribute__(self, name: str) -> Any:
            """The date is renewed when it is read. The assignment makes LangChain drop its cached schema."""
            if name in ("description", "tool_call_schema"):
                written = super().__getattribute__("description")
                if (current := tools.SearchTool.redated(written)) != written:
                    self.description = current
            return super().__getattribute__(name)

    def _core(self) -> tools.SearchTool:
        return tools.SearchTool(self.client, self.max_tokens, self.limit, self.include_content, self.filters)


class KimiFetchTool(_KimiTool):
    """Lets an agent read one page, in parts or by query."""

    name: str = tools.FetchTool.name
    description: str = tools.FetchTool.description

    def _core(self) -> tools.FetchTool:
        return tools.FetchTool(self.client, self.max_tokens, self.filters)


class KimiCrawlTool(_KimiTool):
    """Lets an agent ask a whole site a question, or list its pages. This machine reads the site."""

    name: str = tools.CrawlTool.name
    description: str = tools.CrawlTool.description

    @staticmethod
    def _client_for(client: KimiSearchClient | None, api_key: tools.ApiKey | None) -> KimiSearchClient:
        if api_key is not None:
            raise ConfigurationError("There is no such option: api_key. A crawl needs no key.")
        return tools.crawling_client(client)

    def _core(self) -> tools.CrawlTool:
        return tools.CrawlTool(self.client, self.max_tokens, self.filters)
