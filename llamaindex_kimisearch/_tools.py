"""The search, fetch and crawl tools."""

import inspect
from typing import Any

from llama_index.core.tools import FunctionTool, ToolMetadata

from kimisearch import ConfigurationError, KimiSearchClient, SearchFilters, tools
from llamaindex_kimisearch._watch import check_visit, current_watch

_OF_FUNCTION_TOOL = ("callback", "async_callback", "partial_params")


class _Redated:
    """An agent reads a description at each call of its model, so the date in it is renewed then."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        is_a_description = name in ("description", "__doc__") and isinstance(value, str)
        return tools.SearchTool.redated(value) if is_a_description else value


class DatedMetadata(_Redated, ToolMetadata):
    pass


class _Function(_Redated):
    """A tool as a function that is named, typed and described, as a CodeActAgent shows it to its model.

    Unlike a closure, it can be pickled.
    """

    def __init__(self, core: tools.Tool, name: str, description: str) -> None:
        about_parameters = (f"{key}: {one.description}" for key, one in core.schema.model_fields.items())
        self._core, self.__name__ = core, name
        self.__doc__ = "\n".join([description, "", *about_parameters])
        by_keyword = inspect.signature(core.schema).parameters.values()
        self.__signature__ = inspect.Signature(
            [one.replace(kind=one.POSITIONAL_OR_KEYWORD) for one in by_keyword]
        )

    def _named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        arguments = dict(zip(self.__signature__.parameters, args, strict=False)) | kwargs
        watch = current_watch.get()
        if watch and watch.saw_a_model and "url" in self.__signature__.parameters:  # It is a subagent's call.
            check_visit(watch.known, self.__name__, arguments)
        return arguments


class _SyncFunction(_Function):
    def __call__(self, /, *args: Any, **kwargs: Any) -> tools.Observation:
        return self._core.run(self._named(args, kwargs))


class _AsyncFunction(_Function):
    async def __call__(self, /, *args: Any, **kwargs: Any) -> tools.Observation:
        return await self._core.arun(self._named(args, kwargs))


class _KimiTool(FunctionTool):
    def __init__(
        self, core: tools.Tool, name: str, description: str, return_direct: bool, options: dict[str, Any]
    ) -> None:
        passed_on = {option: options.pop(option) for option in _OF_FUNCTION_TOOL if option in options}
        tools.refuse_unknown(options)
        if not (isinstance(name, str) and isinstance(description, str)):
            raise ConfigurationError("name and description must be text.")
        self._core = core
        super().__init__(
            fn=_SyncFunction(core, name, description),
            async_fn=_AsyncFunction(core, name, description),
            metadata=DatedMetadata(description, name, core.schema, return_direct),
            **passed_on,
        )

    @property
    def client(self) -> KimiSearchClient:
        return self._core.client


class KimiSearchTool(_KimiTool):
    """Web search for an agent. The sources are in `ToolOutput.raw_output.sources`.

    Args:
        api_key: By default from `MOONSHOT_API_KEY`, `KIMI_CODE_API_KEY`, `KIMI_API_KEY` or a saved login.
        client: The client, for every other connection setting. By default, equal settings share one.
        max_tokens: The most that one call returns, at four UTF-8 bytes a token. None means no limit.
        limit: The number of results when the model names none.
        include_content: Whether to add page text when the model does not say.
        filters: Sites and dates to keep to. The model can only narrow them.
        options: `callback`, `async_callback` and `partial_params`, as on any `FunctionTool`.
    """

    def __init__(
        self,
        *,
        api_key: tools.ApiKey | None = None,
        client: KimiSearchClient | None = None,
        max_tokens: int | None = tools.DEFAULT_MAX_TOKENS,
        limit: int = tools.DEFAULT_LIMIT,
        include_content: bool = False,
        filters: SearchFilters | None = None,
        name: str = tools.SearchTool.name,
        description: str = tools.SearchTool.description,
        return_direct: bool = False,
        **options: Any,
    ) -> None:
        api_key = tools.hidden(api_key)
        core = tools.SearchTool(
            tools.client_for(client, api_key), max_tokens, limit, include_content, filters
        )
        super().__init__(core, name, description, return_direct, options)


class KimiFetchTool(_KimiTool):
    """Lets an agent read one page, in parts or by query. The options are those of `KimiSearchTool`."""

    def __init__(
        self,
        *,
        api_key: tools.ApiKey | None = None,
        client: KimiSearchClient | None = None,
        max_tokens: int | None = tools.DEFAULT_MAX_TOKENS,
        filters: SearchFilters | None = None,
        name: str = tools.FetchTool.name,
        description: str = tools.FetchTool.description,
        return_direct: bool = False,
        **options: Any,
    ) -> None:
        api_key = tools.hidden(api_key)
        core = tools.FetchTool(tools.client_for(client, api_key), max_tokens, filters)
        super().__init__(core, name, description, return_direct, options)


class KimiCrawlTool(_KimiTool):
    """Lets an agent ask a whole site a question, or list its pages. This machine reads the site.

    The options are those of `KimiSearchTool`, but it needs no key.
    """

    def __init__(
        self,
        *,
        client: KimiSearchClient | None = None,
        max_tokens: int | None = tools.DEFAULT_MAX_TOKENS,
        filters: SearchFilters | None = None,
        name: str = tools.CrawlTool.name,
        description: str = tools.CrawlTool.description,
        return_direct: bool = False,
        **options: Any,
    ) -> None:
        client = tools.hidden(client)
        core = tools.CrawlTool(tools.crawling_client(client), max_tokens, filters)
        super().__init__(core, name, description, return_direct, options)
