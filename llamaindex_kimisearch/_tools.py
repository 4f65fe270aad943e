"""The search and fetch tools, and the spec that gives both."""

from typing import Any

from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec

from kimisearch import ConfigurationError, KimiSearchClient, SearchFilters
from kimisearch.tools import (
    DEFAULT_LIMIT,
    DEFAULT_MAX_TOKENS,
    ApiKey,
    FetchTool,
    Observation,
    SearchTool,
    client_for,
)


class _KimiTool(FunctionTool):
    def __init__(self, core: SearchTool | FetchTool, name: str, description: str) -> None:
        self._core = core
        metadata = ToolMetadata(name=name, description=description, fn_schema=core.schema)
        super().__init__(fn=self._run, async_fn=self._arun, metadata=metadata)

    @property
    def client(self) -> KimiSearchClient:
        return self._core.client

    def _run(self, /, *args: Any, **kwargs: Any) -> Observation:
        return self._core.run(self._named(args) | kwargs)

    async def _arun(self, /, *args: Any, **kwargs: Any) -> Observation:
        return await self._core.arun(self._named(args) | kwargs)

    def _named(self, args: tuple[Any, ...]) -> dict[str, Any]:
        return dict(zip(self._core.schema.model_fields, args, strict=False))


class KimiSearchTool(_KimiTool):
    """Web search for an agent. The sources are in `ToolOutput.raw_output.sources`.

    Args:
        api_key: By default from `MOONSHOT_API_KEY`, `KIMI_CODE_API_KEY`, `KIMI_API_KEY` or a saved login.
        client: The client, for every other connection setting. By default, equal settings share one.
        max_tokens: The most that one call returns, at four UTF-8 bytes a token. None means no limit.
        limit: The number of results when the model names none.
        include_content: Whether to add page text when the model does not say.
        filters: Sites and dates to keep to. The model can neither see nor change them.
    """

    def __init__(
        self,
        *,
        api_key: ApiKey | None = None,
        client: KimiSearchClient | None = None,
        max_tokens: int | None = DEFAULT_MAX_TOKENS,
        limit: int = DEFAULT_LIMIT,
        include_content: bool = False,
        filters: SearchFilters | None = None,
        name: str = SearchTool.name,
        description: str = SearchTool.description,
    ) -> None:
        core = SearchTool(client_for(client, api_key), max_tokens, limit, include_content, filters)
        super().__init__(core, name, description)


class KimiFetchTool(_KimiTool):
    """Lets an agent read one page, in parts or by query. The options are those of `KimiSearchTool`."""

    def __init__(
        self,
        *,
        api_key: ApiKey | None = None,
        client: KimiSearchClient | None = None,
        max_tokens: int | None = DEFAULT_MAX_TOKENS,
        name: str = FetchTool.name,
        description: str = FetchTool.description,
    ) -> None:
        super().__init__(FetchTool(client_for(client, api_key), max_tokens), name, description)


class KimiSearchToolSpec(BaseToolSpec):
    """Both tools on one client. It takes the options of `KimiSearchTool`; filters limit only the search."""

    spec_functions: list[SPEC_FUNCTION_TYPE] = [SearchTool.name, FetchTool.name]  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        search = KimiSearchTool(**options)
        fetch = KimiFetchTool(client=search.client, max_tokens=search._core.max_tokens)
        self._tools: dict[SPEC_FUNCTION_TYPE, FunctionTool] = {SearchTool.name: search, FetchTool.name: fetch}

    def to_tool_list(
        self,
        spec_functions: list[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: dict[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        """The tools named in `spec_functions`, by default both."""
        tools = []
        for name in spec_functions or self.spec_functions:
            if name not in self._tools:
                raise ConfigurationError(f"There is no tool {name!r}. Choose from {self.spec_functions}.")
            tool, metadata = self._tools[name], (func_to_metadata_mapping or {}).get(str(name))
            tools.append(FunctionTool(tool.fn, metadata, tool.async_fn) if metadata else tool)
        return tools
