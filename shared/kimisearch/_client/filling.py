"""Reading, from this machine, the pages of results that came without them."""

import asyncio
import logging
from collections.abc import Sequence

from kimisearch._client.call import Call
from kimisearch._client.fetch import fetch_locally
from kimisearch._exceptions import KimiSearchError
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._search.filters import SearchFilters, host_of
from kimisearch._search.result import SearchResult, without_fragment
from kimisearch._text import one_line

logger = logging.getLogger("kimisearch")

SEARCH_DEADLINE = 10.0
"""Seconds for all the pages of one search."""
_MOST_NAMED, _LONGEST_HOST = 4, 40


async def fill(
    call: Call, fetcher: LocalFetcher, results: Sequence[SearchResult], filters: SearchFilters
) -> tuple[dict[str, SearchResult], str]:
    """By URL, each result whose page could be read in time, and a note on the others."""
    outcomes = await asyncio.gather(*(_filled(call, fetcher, result, filters) for result in results))
    filled = {result.url: result for result in outcomes if result}
    if not (unread := [result.url for result in results if result.url not in filled]):
        return filled, ""
    hosts = [one_line(host, _LONGEST_HOST) for host in dict.fromkeys(map(host_of, unread)) if host]
    where = ", ".join(hosts[:_MOST_NAMED])
    if len(hosts) > _MOST_NAMED:
        where += " and others"
    where = f" ({where})" if where else ""
    if len(unread) == 1:
        return filled, f"[1 page could not be read{where}; its result shows only an extract.]"
    return filled, f"[{len(unread)} pages could not be read{where}; their results show only extracts.]"


async def _filled(
    call: Call, fetcher: LocalFetcher, result: SearchResult, filters: SearchFilters
) -> SearchResult | None:
    try:
        async with asyncio.timeout(min(call.deadline.left, SEARCH_DEADLINE)):
            page = await fetch_locally(call, fetcher, without_fragment(result.url))
    except (KimiSearchError, TimeoutError) as error:
        logger.info("A result's page was not read. %s", str(error) or "It took too long.")
        return None
    if not (page.markdown.strip() and filters.allows_site(page.url)):
        return None
    return result.model_copy(update={"content": page.markdown, "title": result.title or page.title})
