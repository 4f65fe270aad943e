"""The tools and the retriever without any framework: arguments in, text out.

The LangChain and LlamaIndex packages are thin adapters over this module, and another framework's can be too.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel

from kimisearch._client.client import KimiSearchClient, shared_client
from kimisearch._exceptions import ConfigurationError, KimiSearchError, reworded
from kimisearch._models import Page, SearchResponse
from kimisearch._observation.budget import DEFAULT_MAX_TOKENS, budget
from kimisearch._observation.results import render_documents, render_results
from kimisearch._search.arguments import (
    DEFAULT_LIMIT,
    MAX_LIMIT,
    check_count,
    check_filters,
    check_include_content,
    check_limit,
    check_query,
)
from kimisearch._search.filters import SearchFilters
from kimisearch._settings.options import hidden
from kimisearch._settings.resolve import ApiKey
from kimisearch.tools import _schemas

__all__ = [
    "DEFAULT_LIMIT",
    "DEFAULT_MAX_TOKENS",
    "ApiKey",
    "Document",
    "FetchTool",
    "Observation",
    "Retriever",
    "SearchTool",
    "client_for",
]


def client_for(client: KimiSearchClient | None, api_key: ApiKey | None) -> KimiSearchClient:
    """The given client, or the one that all tools with these settings share."""
    if client is None:
        return shared_client({"api_key": hidden(api_key)})
    if api_key is not None:
        raise ConfigurationError("Give client or api_key, not both. A client has its own key.")
    if not isinstance(client, KimiSearchClient):
        raise ConfigurationError(f"client must be a KimiSearchClient, not {type(client).__name__}.")
    return client


@dataclass(frozen=True)
class Observation:
    """The text for the model, and the title, URL and date of each source that it shows."""

    text: str
    sources: list[dict[str, str]]

    def __str__(self) -> str:
        return self.text


@dataclass
class SearchTool:
    """`kimi_search`. Its `limit` and `include_content` are defaults, and the model's values win."""

    client: KimiSearchClient
    max_tokens: int | None = DEFAULT_MAX_TOKENS
    limit: int = DEFAULT_LIMIT
    include_content: bool = False
    filters: SearchFilters | None = None

    name = "kimi_search"
    description = _schemas.SEARCH_DESCRIPTION

    def __post_init__(self) -> None:
        budget(self.max_tokens)
        check_filters(self.filters)
        self.limit = check_limit(self.limit)
        self.include_content = check_include_content(self.include_content)

    @property
    def schema(self) -> type[BaseModel]:
        return _schemas.search_arguments(self.limit, self.include_content)

    def run(self, arguments: dict[str, Any], call_id: str | None = None) -> Observation:
        """Answer a model's arguments, or raise a `KimiSearchError` that the model can read."""
        with _failing_as(self.name):
            return self._observe(self.client.search(*self._search(arguments), call_id=call_id))

    async def arun(self, arguments: dict[str, Any], call_id: str | None = None) -> Observation:
        with _failing_as(self.name):
            response = await self.client.asearch(*self._search(arguments), call_id=call_id)
            if any(result.content for result in response.results):  # Choosing passages would stall the loop.
                return await asyncio.to_thread(self._observe, response)
            return self._observe(response)

    def _search(self, arguments: dict[str, Any]) -> tuple[Any, Any, Any, SearchFilters | None]:
        limit = _given(arguments, "limit", self.limit)
        include_content = _given(arguments, "include_content", self.include_content)
        return arguments.get("query"), limit, include_content, self.filters

    def _observe(self, response: SearchResponse) -> Observation:
        text, shown = render_results(response.query, response.results, self.max_tokens, response.note)
        return Observation(text, [{"title": r.title, "url": r.url, "date": r.date} for r, _, _ in shown])


@dataclass
class FetchTool:
    """`kimi_fetch`."""

    client: KimiSearchClient
    max_tokens: int | None = DEFAULT_MAX_TOKENS

    name = "kimi_fetch"
    description = _schemas.FETCH_DESCRIPTION
    schema = _schemas.FetchArguments

    def __post_init__(self) -> None:
        budget(self.max_tokens)

    def run(self, arguments: dict[str, Any], call_id: str | None = None) -> Observation:
        """Answer a model's arguments, or raise a `KimiSearchError` that the model can read."""
        with _failing_as(self.name):
            url, query, part = self._fetch(arguments)
            return self._observe(self.client.fetch(url, call_id=call_id), query, part)

    async def arun(self, arguments: dict[str, Any], call_id: str | None = None) -> Observation:
        with _failing_as(self.name):
            url, query, part = self._fetch(arguments)
            page = await self.client.afetch(url, call_id=call_id)
            return await asyncio.to_thread(self._observe, page, query, part)

    def _fetch(self, arguments: dict[str, Any]) -> tuple[Any, str | None, int]:
        query = _given(arguments, "query", None)
        part = check_count(_given(arguments, "page", 1), "page")
        return arguments.get("url"), None if query is None else check_query(query), part

    def _observe(self, page: Page, query: str | None, part: int) -> Observation:
        text = page.to_markdown(self.max_tokens, query=query, page=part)
        return Observation(text, [{"title": page.title, "url": page.url, "date": ""}])


class Document(NamedTuple):
    """One result, for a retrieval chain."""

    text: str
    metadata: dict[str, str]
    score: float
    """From the service's ranking: 1 for the first result, and 0.05 less for each after it."""


@dataclass
class Retriever:
    """One document a result. The best passages of all the pages share `max_tokens`."""

    client: KimiSearchClient
    k: int = DEFAULT_LIMIT
    max_tokens: int | None = DEFAULT_MAX_TOKENS
    include_content: bool = True
    filters: SearchFilters | None = None

    def __post_init__(self) -> None:
        budget(self.max_tokens)
        check_filters(self.filters)
        self.k = check_limit(self.k, "The number of results")

    def retrieve(self, query: str) -> list[Document]:
        return self._documents(self.client.search(query, self.k, self.include_content, self.filters))

    async def aretrieve(self, query: str) -> list[Document]:
        response = await self.client.asearch(query, self.k, self.include_content, self.filters)
        return await asyncio.to_thread(self._documents, response)

    def _documents(self, response: SearchResponse) -> list[Document]:
        texts = render_documents(response.query, response.results, self.max_tokens)
        return [
            Document(text, {"url": r.url, "title": r.title, "date": r.date}, (MAX_LIMIT - place) / MAX_LIMIT)
            for place, (r, text) in enumerate(zip(response.results, texts, strict=True))
        ]


def _given(arguments: dict[str, Any], name: str, default: object) -> Any:
    """An optional argument. Models write "not given" as null, as an empty string or as the word."""
    value = arguments.get(name)
    return default if value is None or (isinstance(value, str) and value.strip() in ("", "null")) else value


@contextmanager
def _failing_as(tool: str) -> Iterator[None]:
    """A model may see only an error's text, so the text must say that it is one."""
    try:
        yield
    except KimiSearchError as error:
        raise reworded(error, f"Error: {tool} failed. {error}") from error.__cause__
