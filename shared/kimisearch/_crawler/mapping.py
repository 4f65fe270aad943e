"""Listing a site's pages in a few requests."""

from collections.abc import Sequence
from contextlib import suppress

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.frontier import Frontier, Lead
from kimisearch._crawler.generators import read_search_index
from kimisearch._crawler.listings import read_listings
from kimisearch._crawler.scope import address_of
from kimisearch._crawler.triage import is_apparatus, may_be_apparatus, pages_of_source
from kimisearch._crawler.visitor import Site, Visitor
from kimisearch._exceptions import InvalidRequestError
from kimisearch._models import Link, Page, SiteMap

MAX_REQUESTS = 20
_MOST_SITEMAPS = 10
_AT_ONCE = 6


class _Register(Frontier):
    """A frontier that also notes the first name that a link gives each page."""

    def __init__(self) -> None:
        super().__init__()
        self.pages: dict[str, Lead] = {}

    def offer(self, leads: Sequence[Lead], source: Page | None) -> None:
        super().offer(leads, source)
        for lead in leads:
            known = self.pages.setdefault(lead.address.key, lead)
            if not known.text:
                self.pages[lead.address.key] = known._replace(text=lead.text)


async def map_site(site: Site, visitor: Visitor) -> SiteMap:
    register = _Register()
    crawl = Crawl(site, visitor, register, MAX_REQUESTS, _AT_ONCE)
    register.offer([Lead(site.start.address, "")], None)
    index = None
    with suppress(InvalidRequestError):
        index = await read_search_index(visitor, site)
    listing = await read_listings(visitor, site, _MOST_SITEMAPS)
    listed = crawl.offer(listing.links.items())
    is_listed = bool(listed and listing.sitemap_entries) and listing.is_whole
    titles = {}
    try:
        while page := await crawl.next():
            if address := address_of(page.url):
                titles[address.key] = page.title
    finally:
        crawl.close()
    if index:  # Its pages come last, so that those nearest to the start lead the list.
        indexed = crawl.offer(index.titles.items())
        titles = {address.key: title for address, title in indexed if title} | titles
        is_listed = is_listed or (bool(indexed) and index.is_whole)
    links = [
        Link(url=address.url, text=titles.get(key) or text)
        for key, (address, text) in register.pages.items()
        if key not in crawl.dead_ends
        and not is_apparatus(address)
        and (key in titles or not may_be_apparatus(address))
        and register.pages.keys().isdisjoint(pages_of_source(address))
    ]
    if not links and site.start.obstacle:
        raise InvalidRequestError(site.start.obstacle)
    is_partial = not is_listed and (crawl.has_more() or bool(crawl.failures))
    return SiteMap(links, url=site.start.address.url, is_partial=is_partial or bool(crawl.forbidden))
