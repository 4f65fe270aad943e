"""Listing a site's pages in a few requests."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.frontier import Frontier, Lead
from kimisearch._crawler.generators import read_search_index
from kimisearch._crawler.listings import read_listings
from kimisearch._crawler.scope import address_of
from kimisearch._crawler.triage import is_generated, may_be_generated, pages_of_source
from kimisearch._crawler.visitor import Site, Visitor
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.worker import room_for
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Link, Page, SiteMap

MAX_REQUESTS = 20
MAX_PAGES = 20_000
_MOST_SITEMAPS = 10
_AT_ONCE = 6


class _Register(Frontier):
    """A frontier that also notes the first name that a link gives each page."""

    def __init__(self) -> None:
        super().__init__()
        self.pages: dict[str, tuple[str, str]] = {}
        """By key, a URL and a name. Unlike a `Lead`, these cost the garbage collector nothing."""
        self.room = MAX_PAGES
        self.offered = 0

    def offer(self, leads: Iterable[Lead], source: Page | None) -> None:
        for lead in leads:
            self.offered += 1
            known = self.pages.get(lead.address.key)
            if known and (known[1] or not lead.text):
                continue
            link = (known[0] if known else lead.address.url, lead.text)
            room = room_for(link) - (room_for(known) if known else 0)
            if room > self.room:
                self.has_overflowed = True
                continue
            self.room -= room
            self.pages[lead.address.key] = link
            super().offer([lead], source)


async def map_site(site: Site, visitor: Visitor) -> SiteMap:
    register = _Register()
    crawl = Crawl(site, visitor, register, MAX_REQUESTS, _AT_ONCE)
    register.offer([Lead(site.start.address, "")], None)
    index = None
    with suppress(InvalidRequestError):
        index = await read_search_index(visitor, site)
    listing = await read_listings(visitor, site, _MOST_SITEMAPS, MAX_PAGES)
    titles = {}
    try:
        await crawl.offer(listing.links.items())
        is_listed = bool(listing.sitemap_entries) and listing.is_whole and register.offered > 1
        while page := await crawl.next():
            if address := address_of(page.url):
                titles[address.key] = page.title
        if index:  # Its pages come last, so that those nearest to the start lead the list.
            offered = register.offered
            await crawl.offer(index.titles.items())
            is_listed = is_listed or (register.offered > offered and index.is_whole)
    finally:
        crawl.close()
    links = await in_real_thread(partial(_links, register, crawl, titles, index.titles if index else {}))
    if not links and site.start.obstacle:
        raise InvalidRequestError(site.start.obstacle)
    is_partial = not is_listed and (await crawl.has_more() or bool(crawl.failures))
    has_left_out = register.has_overflowed or crawl.has_dropped_links or bool(crawl.forbidden)
    return SiteMap(links, url=site.start.address.url, is_partial=is_partial or has_left_out)


def _links(register: _Register, crawl: Crawl, read: dict[str, str], indexed: dict[str, str]) -> list[Link]:
    """The titles of the pages that were `read` are by key, and those that are `indexed` by URL."""
    titles = {address.key: title for url, title in indexed.items() if title and (address := address_of(url))}
    titles |= read
    return [
        Link(url=url, text=titles.get(key) or text)
        for key, (url, text) in register.pages.items()
        if key not in crawl.dead_ends
        and (address := address_of(url))
        and not is_generated(address)
        and (key in titles or not may_be_generated(address))
        and register.pages.keys().isdisjoint(pages_of_source(address))
    ]
