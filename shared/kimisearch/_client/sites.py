"""A call that maps a site, or asks it a question."""

import time

from kimisearch._client.call import Call
from kimisearch._crawler.asking import EXTRA_REQUESTS, ask_site
from kimisearch._crawler.mapping import MAX_REQUESTS, map_site
from kimisearch._crawler.visitor import Visitor
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._models import SearchResponse, SiteMap
from kimisearch._search.filters import SearchFilters

SITE_DEADLINE = 25.0
"""Seconds after which a call answers with what it has. Some MCP hosts allow a call 30."""


async def map_at(call: Call, fetcher: LocalFetcher, url: str, filters: SearchFilters | None) -> SiteMap:
    visitor = _visitor(call, fetcher, filters, MAX_REQUESTS)
    return await map_site(await visitor.open(url), visitor)


async def ask_at(
    call: Call, fetcher: LocalFetcher, url: str, query: str, limit: int, filters: SearchFilters | None
) -> SearchResponse:
    visitor = _visitor(call, fetcher, filters, limit + EXTRA_REQUESTS)
    return await ask_site(await visitor.open(url), visitor, query, limit)


def _visitor(call: Call, fetcher: LocalFetcher, filters: SearchFilters | None, most_requests: int) -> Visitor:
    ends_at = time.monotonic() + min(call.deadline.left, SITE_DEADLINE)
    return Visitor(fetcher, (filters or SearchFilters()).allows_site, most_requests, ends_at)
