"""The tool spec that gives the tools."""

from functools import partial
from typing import Any, cast

from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec
from llama_index.core.tools.types import DefaultToolFnSchema

from kimisearch import ConfigurationError
from kimisearch.tools import DEFAULT_MAX_TOKENS, ApiKey, CrawlTool, FetchTool, Observation, SearchTool, hidden
from llamaindex_kimisearch._tools import DatedMetadata, KimiCrawlTool, KimiFetchTool, KimiSearchTool


class KimiSearchToolSpec(BaseToolSpec):
    """Search and fetch on one client. It takes the options of `KimiSearchTool`, and its sites bind all.

    The fetch tool is left out if the client cannot fetch. The crawl tool makes this machine visit
    sites, so it is given only to `to_tool_list` with "kimi_crawl" among its names.
    """

    spec_functions: list[SPEC_FUNCTION_TYPE] = [SearchTool.name, FetchTool.name]  # noqa: RUF012

    def __init__(self, *, api_key: ApiKey | None = None, **options: Any) -> None:
        api_key = hidden(api_key)
        search = KimiSearchTool(api_key=api_key, **options)
        max_tokens, filters = options.get("max_tokens", DEFAULT_MAX_TOKENS), options.get("filters")
        fetch = KimiFetchTool(client=search.client, max_tokens=max_tokens, filters=filters)
        self._tools: dict[object, FunctionTool] = {SearchTool.name: search, FetchTool.name: fetch}
        self._crawl_tool = partial(
            KimiCrawlTool, client=options.get("client"), max_tokens=max_tokens, filters=filters
        )
        if not search.client.can_fetch:
            self.spec_functions = [function for function in self.spec_functions if function != FetchTool.name]

    def kimi_search(
        self, query: str, limit: int | None = None, include_content: bool | None = None, **unknown: Any
    ) -> Observation:
        """Search the web."""
        return cast(Observation, self._tools[SearchTool.name].fn(query, limit, include_content, **unknown))

    def kimi_fetch(self, url: str, query: str = "", page: int = 1, **unknown: Any) -> Observation:
        """Read one web page."""
        return cast(Observation, self._tools[FetchTool.name].fn(url, query, page, **unknown))

    def kimi_crawl(self, url: str, query: str = "", limit: int | None = None, **unknown: Any) -> Observation:
        """Ask a whole site a question, or list its pages."""
        self._add_if_named([CrawlTool.name])
        return cast(Observation, self._tools[CrawlTool.name].fn(url, query, limit, **unknown))

    def _add_if_named(self, functions: list[SPEC_FUNCTION_TYPE]) -> None:
        if CrawlTool.name in functions and CrawlTool.name not in self._tools:
            self._tools[CrawlTool.name] = self._crawl_tool()

    def get_metadata_from_fn_name(
        self, fn_name: str, spec_functions: list[SPEC_FUNCTION_TYPE] | None = None
    ) -> ToolMetadata | None:
        self._add_if_named([fn_name])
        if fn_name in self._tools:
            return self._tools[fn_name].metadata
        return super().get_metadata_from_fn_name(fn_name, spec_functions)

    def to_tool_list(
        self,
        spec_functions: list[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: dict[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        """The tools named in `spec_functions`. Metadata with no schema of its own keeps ours."""
        functions = spec_functions or self.spec_functions
        self._add_if_named(functions)
        mapping = dict(func_to_metadata_mapping or {})
        for name, metadata in mapping.items():
            if name in self._tools and metadata.fn_schema in (None, DefaultToolFnSchema):
                ours = self._tools[name].metadata
                mapping[name] = DatedMetadata(
                    metadata.description, metadata.name or ours.name, ours.fn_schema, metadata.return_direct
                )
        return [self._tool(function, mapping) for function in functions]

    def _tool(self, function: SPEC_FUNCTION_TYPE, mapping: dict[str, ToolMetadata]) -> FunctionTool:
        if isinstance(function, str):
            if not hasattr(self, function):
                raise ConfigurationError(f"There is no tool {function!r}. Choose from {self.spec_functions}.")
            # Unless a subclass has its own method, the tool keeps its real async form.
            is_inherited = getattr(type(self), function, None) is getattr(KimiSearchToolSpec, function, None)
            if function in self._tools and is_inherited:
                tool = self._tools[function]
                if function in mapping:
                    return FunctionTool(tool.fn, mapping[function], tool.async_fn)
                return tool
        return super().to_tool_list([function], mapping)[0]
