"""Pages that this machine reads for a call, through the cache."""

import asyncio
import logging
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import partial

from kimisearch._client.account import digest
from kimisearch._client.cache import Cache, Question
from kimisearch._exceptions import KimiSearchError, UnsafeRequestError
from kimisearch._fetcher.fetcher import DEADLINE, LocalFetcher, visit
from kimisearch._models import Page
from kimisearch._search.filters import SearchFilters, host_of
from kimisearch._search.result import SearchResult, page_of, without_fragment
from kimisearch._text import one_line

logger = logging.getLogger("kimisearch")

SEARCH_DEADLINE = 10.0
"""Seconds for all the pages of one search."""
_MOST_NAMED, _LONGEST_HOST = 4, 40


@dataclass(frozen=True)
class LocalPages:
    fetcher: LocalFetcher
    name: str
    """What the names of its pages in the cache start from."""
    cache: Cache
    timeout: float
    unsafe: Container[str]
    """The pages that a service has refused."""

    async def visit(self, url: str) -> Page:
        return await visit(self.fetcher, url, min(self.timeout, DEADLINE), self.vet)

    async def fill(
        self, results: Sequence[SearchResult], filters: SearchFilters
    ) -> tuple[dict[str, SearchResult], str]:
        """By URL, each result whose page could be read in time, and a note on the others."""
        outcomes = await asyncio.gather(*(self._filled(result, filters) for result in results))
        filled = {result.url: result for result in outcomes if result}
        if not (unread := [result.url for result in results if result.url not in filled]):
            return filled, ""
        hosts = [one_line(host, _LONGEST_HOST) for host in dict.fromkeys(map(host_of, unread)) if host]
        where = ", ".join(hosts[:_MOST_NAMED]) + " and others" * (len(hosts) > _MOST_NAMED)
        where = f" ({where})" if where else ""
        if len(unread) == 1:
            return filled, f"[1 page could not be read{where}; its result shows only an extract.]"
        return filled, f"[{len(unread)} pages could not be read{where}; their results show only extracts.]"

    async def _filled(self, result: SearchResult, filters: SearchFilters) -> SearchResult | None:
        url = without_fragment(result.url)
        try:
            self.vet(url)
            async with asyncio.timeout(min(self.timeout, SEARCH_DEADLINE)):
                question = Question(Page, [digest(self.name, url)])
                page, _ = await self.cache.once(question, partial(self.visit, url))
        except (KimiSearchError, TimeoutError) as error:
            logger.info("A result's page was not read. %s", str(error) or "It took too long.")
            return None
        if not (page.markdown.strip() and filters.allows_site(page.url)):
            return None
        return result.model_copy(update={"content": page.markdown, "title": result.title or page.title})

    def vet(self, url: str) -> None:
        if page_of(url) in self.unsafe:
            raise UnsafeRequestError("The service has refused this URL as unsafe. Use another source.")
