"""Listing a site's pages in a few requests."""

from contextlib import closing, suppress
from functools import partial

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.frontier import Frontier
from kimisearch._crawler.ledger import OPEN, Fate, Ledger
from kimisearch._crawler.listings import read_listings
from kimisearch._crawler.scope import address_of
from kimisearch._crawler.search_index import read_search_index
from kimisearch._crawler.triage import is_generated, may_be_generated, pages_of_source
from kimisearch._crawler.visitor import Visitor
from kimisearch._crawler.visits import Site
from kimisearch._exceptions import InvalidRequestError
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Link, SiteMap

MAX_REQUESTS = 20
MAX_PAGES = 20_000
_MOST_SITEMAPS = 10
_AT_ONCE = 6


async def map_site(site: Site, visitor: Visitor) -> SiteMap:
    frontier = Frontier(site.scope, most_names=MAX_PAGES)
    ledger = Ledger(MAX_PAGES - 1)  # The start takes no room.
    crawl = Crawl(site, visitor, frontier, ledger, MAX_REQUESTS, _AT_ONCE)
    indexed: dict[str, str] = {}
    with suppress(InvalidRequestError):
        indexed = (await read_search_index(visitor, site)).links
    listing = await read_listings(visitor, site, _MOST_SITEMAPS, MAX_PAGES)
    ledger.gaps |= listing.gaps
    titles = {}
    with closing(crawl):
        await crawl.begin()
        await crawl.offer(listing.links.items())
        while page := await crawl.next():
            titles[page.url] = page.title
        await crawl.offer(indexed.items())  # Its pages come last, so that those nearest to the start lead.
        await crawl.release()
    links = await in_real_thread(partial(_links, ledger, frontier.names, indexed | titles))
    if not links:
        crawl.raise_if_the_start_failed()
    listed = [*listing.links, *indexed]
    is_partial = bool(ledger.shortfall()) or await in_real_thread(partial(crawl.has_more, listed))
    return SiteMap(links, url=site.start.address.url, is_partial=is_partial)


def _links(ledger: Ledger, names: dict[str, str], titles: dict[str, str]) -> list[Link]:
    titles = {address.key: title for url, title in titles.items() if title and (address := address_of(url))}
    return [
        Link(url=url, text=titles.get(address.key) or names.get(address.key, ""))
        for url in ledger.having(Fate.LOADED, *OPEN)
        if (address := address_of(url))
        and not is_generated(address)
        and (address.key in titles or not may_be_generated(address))
        and ledger.fates.keys().isdisjoint(pages_of_source(address))
    ]
