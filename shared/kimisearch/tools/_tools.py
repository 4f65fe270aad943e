"""The search, fetch and crawl tools: a model's arguments in, an observation out."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, cast

from pydantic import BaseModel, ValidationError

from kimisearch._client.client import KimiSearchClient
from kimisearch._exceptions import InvalidRequestError, KimiSearchError, reworded
from kimisearch._http.loop import arun, run
from kimisearch._models import Page, SearchResponse, SiteMap, render, render_response, render_site_map
from kimisearch._search.arguments import DEFAULT_LIMIT, check_include_content, check_limit
from kimisearch._search.filters import OUTSIDE_THE_SITES, SearchFilters
from kimisearch._search.result import SearchResult
from kimisearch._text import DEFAULT_MAX_TOKENS
from kimisearch._urls.url import without_logins
from kimisearch.tools import _schemas
from kimisearch.tools._arguments import unpack, unused_note
from kimisearch.tools._documents import described
from kimisearch.tools._options import as_options, check_options

_CHANGED = "[The page has changed since its earlier parts were read, so text may be missing or repeated.]"
_PAGE_BESIDE_QUERY = "[page was not used, as a query searches all parts. To read one, leave query out.]"


@dataclass(frozen=True)
class Observation:
    """The text for the model, and each source that it shows, as plain JSON.

    A source has `title`, `url`, `date`, the `text` that was shown, `provider`, `cached` and `request_id`,
    and `authority` where the service gives one.
    """

    text: str
    sources: list[dict[str, Any]]

    def __str__(self) -> str:
        return self.text


class _Answered(NamedTuple):
    """What is left to do for the caller, so that the shared loop is not held up by it."""

    observe: Callable[[], Observation]
    is_slow: bool


class Tool(ABC):
    """What an adapter needs of any tool."""

    name: ClassVar[str]
    description: ClassVar[str]
    client: KimiSearchClient

    @property
    @abstractmethod
    def schema(self) -> type[BaseModel]: ...

    def run(self, arguments: Mapping[str, Any] | str, call_id: str | None = None) -> Observation:
        """Answer a model's arguments, or raise a `KimiSearchError` that the model can read."""
        arguments = self.unpack(arguments)
        return self.call(arguments, call_id)

    async def arun(self, arguments: Mapping[str, Any] | str, call_id: str | None = None) -> Observation:
        """Like `run`."""
        arguments = self.unpack(arguments)
        return await self.acall(arguments, call_id)

    def unpack(self, arguments: object, first: str | None = None) -> dict[str, Any]:
        """The first step of `run`, for a framework that validates arguments with a schema of its own."""
        given = unpack(arguments, first or next(iter(self.schema.model_fields)))
        return {name: without_logins(one) if isinstance(one, str) else one for name, one in given.items()}

    def call(self, arguments: Mapping[str, Any], call_id: str | None = None) -> Observation:
        """The rest of `run`."""
        try:
            return run(self._start(arguments, call_id)).observe()
        except (KimiSearchError, ValidationError) as error:
            raise self.failure(error) from None

    async def acall(self, arguments: Mapping[str, Any], call_id: str | None = None) -> Observation:
        """Like `call`."""
        try:
            answered = await arun(self._start(arguments, call_id))
            return await asyncio.to_thread(answered.observe) if answered.is_slow else answered.observe()
        except (KimiSearchError, ValidationError) as error:
            raise self.failure(error) from None

    @classmethod
    def failure(cls, error: KimiSearchError | ValidationError) -> KimiSearchError:
        """A model may see only an error's text, so the text must say that it is one."""
        error = error if isinstance(error, KimiSearchError) else _schemas.bad_arguments(error)
        return reworded(error, f"Error: {cls.name} failed. {error}")

    def _start(self, arguments: Mapping[str, Any], call_id: str | None) -> Coroutine[Any, Any, _Answered]:
        schema = self.schema
        note = unused_note(arguments, schema.model_fields)
        return self._answer(schema.model_validate(arguments), note, call_id)

    @abstractmethod
    async def _answer(self, given: Any, note: str, call_id: str | None) -> _Answered: ...


class _TodaysDescription:
    """Like a property, but it can be read on the class too, as the other tools' descriptions can."""

    def __get__(self, tool: object, owner: type) -> str:
        return _schemas.search_description()


@dataclass
class SearchTool(Tool):
    """`kimi_search`. Its `limit` and `include_content` are defaults, and the model's values win."""

    client: KimiSearchClient
    max_tokens: int | None = DEFAULT_MAX_TOKENS
    limit: int = DEFAULT_LIMIT
    include_content: bool = False
    filters: SearchFilters | None = None

    name = "kimi_search"
    description = cast(str, _TodaysDescription())
    redated = staticmethod(_schemas.redated)

    def __post_init__(self) -> None:
        check_options(self.client, self.max_tokens, self.filters)
        with as_options():
            self.limit = check_limit(self.limit)
            self.include_content = check_include_content(self.include_content)

    @property
    def schema(self) -> type[BaseModel]:
        return _schemas.search_arguments(self.limit, self.include_content)

    async def _answer(self, given: Any, note: str, call_id: str | None) -> _Answered:
        found = await self.client._search(
            given.query, given.limit, given.include_content, self.filters, call_id
        )
        has_pages = any(result.content for result in found.results)
        return _Answered(partial(_observe_results, found, self.max_tokens, note), is_slow=has_pages)


@dataclass
class FetchTool(Tool):
    """`kimi_fetch`. It keeps to the sites of `filters`."""

    client: KimiSearchClient
    max_tokens: int | None = DEFAULT_MAX_TOKENS
    filters: SearchFilters | None = None

    name = "kimi_fetch"
    description = _schemas.FETCH_DESCRIPTION
    schema = _schemas.FetchArguments

    def __post_init__(self) -> None:
        check_options(self.client, self.max_tokens, self.filters)

    async def _answer(self, given: Any, note: str, call_id: str | None) -> _Answered:
        if self.filters and not self.filters.allows_site(given.url):
            raise InvalidRequestError(OUTSIDE_THE_SITES)
        part = None if given.query else (given.page, self.max_tokens)
        page, has_changed = await self.client._fetch(given.url, call_id, part)
        if self.filters and not self.filters.allows_site(page.url):
            raise InvalidRequestError("The page has moved outside the sites that this tool may read.")
        if has_changed:
            note = f"{_CHANGED} {note}".strip()
        elif given.query and given.page > 1:
            note = f"{_PAGE_BESIDE_QUERY} {note}".strip()
        return _Answered(partial(self._observe, page, given, note), is_slow=True)

    def _observe(self, page: Page, given: Any, note: str) -> Observation:
        text, shown = render(page, self.max_tokens, given.query, given.page, note)
        return Observation(text, [_source(page, shown, page)])


@dataclass
class CrawlTool(Tool):
    """`kimi_crawl`. It keeps to the sites of `filters`, and its client must have the local fetcher."""

    client: KimiSearchClient
    max_tokens: int | None = DEFAULT_MAX_TOKENS
    filters: SearchFilters | None = None

    name = "kimi_crawl"
    description = _schemas.CRAWL_DESCRIPTION
    schema = _schemas.CrawlArguments

    def __post_init__(self) -> None:
        check_options(self.client, self.max_tokens, self.filters)
        self.client._crawling_fetcher()

    async def _answer(self, given: Any, note: str, call_id: str | None) -> _Answered:
        if not given.query:
            pages = await self.client._map(given.url, self.filters)
            return _Answered(partial(self._observe_map, pages, note), is_slow=True)
        found = await self.client._crawl(given.url, given.query, given.limit, self.filters)
        return _Answered(partial(_observe_results, found, self.max_tokens, note), is_slow=True)

    def _observe_map(self, pages: SiteMap, note: str) -> Observation:
        text = render_site_map(pages, self.max_tokens, note)
        start = Page(url=pages.url, title=pages[0].text if pages else "", provider="local")
        return Observation(text, [_source(start, text, start)])


def _observe_results(response: SearchResponse, max_tokens: int | None, note: str) -> Observation:
    text, shown = render_response(response, max_tokens, note)
    return Observation(text, [_source(one.result, one.text, response) for one in shown])


def _source(found: SearchResult | Page, text: str, answer: SearchResponse | Page) -> dict[str, Any]:
    origin = {"provider": answer.provider, "cached": answer.cached, "request_id": answer.request_id}
    return {**described(found), "text": text, **origin}
