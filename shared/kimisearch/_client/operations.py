"""Search and fetch: what the cache may answer, what to ask the provider, and what to return."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Protocol, TypeVar

from kimisearch._client.account import digest
from kimisearch._client.cache import Question
from kimisearch._exceptions import ConfigurationError
from kimisearch._http.messages import Reply, Request
from kimisearch._models import Page, SearchResponse
from kimisearch._observation.results import ALL_FILTERED
from kimisearch._providers.base import Provider, with_sites
from kimisearch._search.arguments import MAX_LIMIT, Search
from kimisearch._search.dates import day
from kimisearch._search.result import SearchResult, is_citable, page_of

Answer = TypeVar("Answer", SearchResponse, Page)
Send = Callable[[Request, Callable[[Reply], Any]], Awaitable[tuple[Any, str]]]
"""Gets a request answered, and returns what the reader makes of the reply, and the request id."""

_MAX_ROWS = 200  # Ten times what is ever shown. Reading more would only hold up other calls.


class Operation(Protocol[Answer]):
    @property
    def name(self) -> str: ...

    def question(self, provider: Provider, asker: str) -> Question[Answer]:
        """How the cache knows it, for this account."""

    async def ask(self, provider: Provider, send: Send) -> Answer:
        """The service's answer, as it is cached."""

    def finish(self, provider: Provider, answer: Answer, *, cached: bool) -> Answer:
        """What the caller gets of that."""


@dataclass(frozen=True)
class SearchOperation:
    wanted: Search
    name = "search"

    def _asked(self, provider: Provider) -> Search:
        """Filters may drop results, and a longer list costs the same."""
        wanted = self.wanted
        query = wanted.query if provider.filters_sites else with_sites(wanted.query, wanted.named_sites)
        return replace(wanted, query=query, limit=MAX_LIMIT) if wanted.filters else wanted

    def question(self, provider: Provider, asker: str) -> Question[SearchResponse]:
        scope = provider.scope(self._asked(provider))
        contents = [True] if scope.include_content else [False, True]
        names = [digest(asker, scope.query, scope.filters or None, content) for content in contents]
        return Question(SearchResponse, names, scope.limit)

    async def ask(self, provider: Provider, send: Send) -> SearchResponse:
        request = provider.search_request(self._asked(provider))
        results, request_id = await send(request, lambda reply: read_results(provider, reply))
        return SearchResponse(results=results, request_id=request_id)

    def finish(self, provider: Provider, answer: SearchResponse, *, cached: bool) -> SearchResponse:
        wanted = self.wanted
        results, note = _filtered(answer.results, wanted, undated=provider.filters_dates)
        notes = [note, *wanted.notes]
        if not wanted.include_content:
            results = [r.model_copy(update={"content": ""}) if r.content else r for r in results]
        elif results and not provider.has_pages:
            notes.append(f"[Full pages are not available from {provider.name}; these are only extracts.]")
        return SearchResponse(
            query=wanted.query,
            results=results,
            provider=provider.name,
            request_id=answer.request_id,
            cached=cached,
            note=" ".join(filter(None, notes)),
        )


@dataclass(frozen=True)
class FetchOperation:
    url: str
    is_continued: bool = False
    name = "fetch"

    def question(self, provider: Provider, asker: str) -> Question[Page]:
        return Question(Page, [digest(asker, self.url)], is_continued=self.is_continued)

    async def ask(self, provider: Provider, send: Send) -> Page:
        if (request := provider.fetch_request(self.url)) is None:
            raise ConfigurationError(
                f"This {provider.name} service cannot fetch pages. Use its search results."
            )
        page, request_id = await send(request, lambda reply: provider.read_page(reply, self.url))
        found: Page = page.model_copy(update={"provider": provider.name, "request_id": request_id})
        return found

    def finish(self, provider: Provider, answer: Page, *, cached: bool) -> Page:
        return answer.model_copy(update={"cached": cached})


def _filtered(found: list[SearchResult], wanted: Search, *, undated: bool) -> tuple[list[SearchResult], str]:
    """The first pages that the filters allow, and a note on those that they passed over."""
    kept: dict[str, SearchResult] = {}
    removed: Counter[str] = Counter()
    for result in found:
        if len(kept) == wanted.limit:
            break
        if not wanted.filters.allows_site(result.url):
            removed["from other sites"] += 1
        elif not wanted.filters.allows_date(result.date, undated=undated):
            removed["outside the dates" if day(result.date) else "undated"] += 1
        else:
            kept.setdefault(page_of(result.url), result)
    if not removed:
        return list(kept.values()), ""
    causes = ", ".join(f"{count} {cause}" for cause, count in removed.items())
    if not kept:
        return [], f"{ALL_FILTERED} {removed.total()} found: {causes}. Try other words or wider limits.]"
    return list(kept.values()), f"[The filters removed {removed.total()} of the results: {causes}.]"


def read_results(provider: Provider, reply: Reply) -> list[SearchResult]:
    """The usable rows. A reply that has rows and none usable is of another shape, not empty."""
    rows = [
        row if isinstance(row, SearchResult) else SearchResult.model_validate({"url": "", **row})
        for row in islice(provider.read_search(reply), _MAX_ROWS)
    ]
    results = [result for result in rows if result.url]
    if rows and not results:
        raise LookupError("no result has a URL")
    return [result for result in results if is_citable(result.url)]
