"""A call that maps a site, or asks it a question."""

import asyncio
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

from kimisearch._client.cache import recent_pages, weight_of
from kimisearch._client.call import Call
from kimisearch._client.fetch import visit_question
from kimisearch._crawler.listings import Listing
from kimisearch._crawler.mapping import MAX_PAGES, MAX_REQUESTS, map_site
from kimisearch._crawler.questions.asking import EXTRA_REQUESTS, ask_site, read_guides
from kimisearch._crawler.robots import MAX_ROBOTS
from kimisearch._crawler.visitor import Visitor
from kimisearch._crawler.visits import Site
from kimisearch._exceptions import KimiSearchError
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Page, SearchResponse, SiteMap
from kimisearch._search.arguments import check_pages, check_query, check_url
from kimisearch._search.filters import SearchFilters
from kimisearch._stores.protocol import Question
from kimisearch._urls.url import page_key

SITE_DEADLINE = 25.0
"""Seconds after which a call answers with what it has. Some MCP hosts allow a call 30."""
_REDIRECTS_A_PAGE = 2
_MOST_RECALLED = 8_000_000  # Characters of cached pages that a question searches beside its own.


@dataclass
class _SiteCache:
    """The client's cache, as a crawl sees it. A page has the name that `fetch_locally` gives it."""

    call: Call

    async def recall(self, url: str) -> Page | None:
        with suppress(KimiSearchError):  # The store is too slow, and the site may not be.
            return await self.call.cache.recall(self._question(url), self.call.deadline)
        return None

    async def keep(self, url: str, page: Page) -> None:
        async def answer() -> Page:
            return page

        for address in {url, page.url}:
            with suppress(KimiSearchError):  # It joined a fetch of the same page, which failed.
                await self.call.cached(self._question(address), answer)

    async def recall_pages(self, site: Site) -> list[Page]:
        """The newest of its pages that are still cached."""
        pages, room = [], _MOST_RECALLED
        for url in reversed([url for url in recent_pages() if url.startswith(site.scope.url)]):
            if (page := await self.recall(url)) and len(page.markdown) <= room:
                pages.append(page)
                room -= len(page.markdown)
            await asyncio.sleep(0)  # The memory answers without letting other calls run.
        return pages

    def _question(self, url: str) -> Question[Page]:
        """A page that a fetch has read still has the links marked nofollow, which a login must not follow."""
        has_logins = self.call.fetcher and self.call.fetcher.site_headers
        return visit_question(self.call, url, occasion=" in a crawl" if has_logins else "")


def _weight_of_site(site: Site, guides: Listing) -> int:
    weight = weight_of(site.start.page) + len(site.start_html) + MAX_ROBOTS
    links = [*guides.links.items(), *(site.start.links if site.start.page.html_links is None else ())]
    return weight + sum(sys.getsizeof(part) for one in (*links, *guides.entries) for part in (one, *one))


async def map_at(call: Call, fetcher: LocalFetcher, url: str, filters: SearchFilters | None) -> SiteMap:
    url = str(check_url(url).page)
    visitor = _visitor(call, fetcher, filters, MAX_REQUESTS)
    visitor.skim_to = MAX_PAGES
    site = await call.counted("map", visitor.open(url))
    return await call.counted("map", map_site(site, visitor))


async def ask_at(
    call: Call, fetcher: LocalFetcher, url: str, query: str, limit: int, filters: SearchFilters | None
) -> SearchResponse:
    url, query, limit = str(check_url(url).page), check_query(query), check_pages(limit)
    visitor = _visitor(call, fetcher, filters, limit + EXTRA_REQUESTS)
    visitor.free_redirects, visitor.takes_the_whole_manual = _REDIRECTS_A_PAGE * limit, True
    cache = None
    with suppress(KimiSearchError):  # The cache's names start from the account, but a crawl needs no key.
        await call.identify()
        visitor.cache = cache = _SiteCache(call)
    site, guides = await call.counted("crawl", _open(visitor, cache, url))
    cached = await cache.recall_pages(site) if cache else []
    return await call.counted("crawl", ask_site(site, guides, visitor, query, limit, cached))


async def _open(visitor: Visitor, cache: _SiteCache | None, url: str) -> tuple[Site, Listing]:
    """The site and its guides, from an earlier question if there was one."""
    name = visit_question(cache.call, url, occasion=" as a site").names[0] if cache else ""
    known: tuple[Site, Listing] | None = cache.call.cache.held(name) if cache else None
    if known and visitor.allows(url) and visitor.allows(known[0].start.address.url):
        return known
    site = await visitor.open(url)
    guides, is_settled = await read_guides(site, visitor)
    if cache and not site.start.obstacle:
        await cache.keep(site.start.address.url, site.start.page)
        if is_settled:
            weight = await in_real_thread(lambda: _weight_of_site(site, guides))
            cache.call.cache.hold(name, (site, guides), weight)
    return site, guides


def _visitor(call: Call, fetcher: LocalFetcher, filters: SearchFilters | None, most_requests: int) -> Visitor:
    def allows(url: str) -> bool:
        return page_key(url) not in call.unsafe and (filters is None or filters.allows_site(url))

    ends_at = time.monotonic() + min(call.deadline.left, SITE_DEADLINE)
    return Visitor(fetcher, allows, most_requests, ends_at)
