"""Search and fetch on one session: what to ask the provider, what the cache may answer, what to return."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import islice

from kimisearch._exceptions import ConfigurationError
from kimisearch._models import Page, SearchResponse
from kimisearch._providers.base import Provider
from kimisearch._search.arguments import MAX_LIMIT, Search
from kimisearch._search.result import SearchResult, is_citable
from kimisearch._session import Call, Session
from kimisearch._wire import Reply

_MAX_ROWS = 200  # Ten times what is ever shown. Reading more would only hold up other calls.


async def search(session: Session, wanted: Search, call: Call) -> SearchResponse:
    provider = session.settings.provider
    # Filters may drop results, and a longer list costs the same.
    asked = replace(wanted, limit=MAX_LIMIT) if wanted.filters else wanted

    async def ask() -> SearchResponse:
        results, request_id = await session.ask(
            provider.search_request(asked), lambda reply: read_results(provider, reply), call
        )
        return SearchResponse(results=results, request_id=request_id)

    answer, reused = await session.memo.once(_answering(provider.scope(asked)), ask)
    results = [r for r in answer.results if wanted.filters.allows(r, undated=provider.filters_dates)]
    results = results[: wanted.limit]
    note = ""
    if not wanted.include_content:
        results = [r.model_copy(update={"content": ""}) if r.content else r for r in results]
    elif results and not provider.has_pages:
        note = f"[Full pages are not available from {provider.name}; these are only extracts.]"
    return SearchResponse(
        query=wanted.query,
        results=results,
        provider=provider.name,
        request_id=answer.request_id,
        cached=reused,
        note=note,
    )


async def fetch(session: Session, url: str, call: Call) -> Page:
    provider = session.settings.provider
    if (request := provider.fetch_request(url)) is None:
        raise ConfigurationError(f"This {provider.name} service cannot fetch pages. Use its search results.")

    async def ask() -> Page:
        return (await session.ask(request, lambda reply: provider.read_page(reply, url), call))[0]

    return (await session.memo.once([url], ask))[0]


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


def _answering(scope: Search) -> list[Hashable]:
    """The cache keys of this search and of each wider one: more results, or content too."""
    question = scope.query, scope.filters or None
    return [
        (question, limit, content)
        for content in ([True] if scope.include_content else [False, True])
        for limit in range(scope.limit, MAX_LIMIT + 1)
    ]
