"""Finding a site's sitemaps and its llms.txt, and the pages that they list."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from kimisearch._crawler.frontier import MAX_ADDRESSES
from kimisearch._crawler.sitemaps import MAX_SITEMAP, read_sitemap
from kimisearch._crawler.visitor import Site, Visitor
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.request import Wanted
from kimisearch._observation.links import links_in

MAX_FILES = 200
_SITEMAP = Wanted("application/xml, text/xml, */*;q=0.5", MAX_SITEMAP)
_LLMS_TXT = Wanted("text/markdown, text/plain", 2 * 2**20, truncate=True)


@dataclass
class Listing:
    links: dict[str, str] = field(default_factory=dict)
    """By its URL, the title of each page if the list gives one."""
    sitemap_entries: int = 0
    is_whole: bool = True
    """Whether every list that was found could be read to its end."""


async def read_listings(visitor: Visitor, site: Site, most_files: int = MAX_FILES) -> Listing:
    """It reads at most `most_files` sitemaps, and looks for llms.txt in two places."""
    listing = Listing()
    _, titled = await asyncio.gather(_sitemaps(visitor, site, listing, most_files), _llms_txt(visitor, site))
    listing.links |= titled
    return listing


def _places(site: Site, name: str) -> list[str]:
    """In the start's folder, and at the top of its host."""
    origin = site.scope.origin
    return list(dict.fromkeys([f"{origin}{site.scope.folder}{name}", f"{origin}/{name}"]))


async def _sitemaps(visitor: Visitor, site: Site, listing: Listing, most_files: int) -> None:
    named = [url for url in site.robots.sitemaps if url.startswith(site.scope.origin)]
    waiting = deque(dict.fromkeys([*named, *_places(site, "sitemap.xml")]))
    seen = set(waiting)
    for _ in range(most_files):
        if not waiting or len(listing.links) >= MAX_ADDRESSES:
            break
        try:
            body = await visitor.download(site, waiting.popleft(), _SITEMAP)
        except InvalidRequestError:
            listing.is_whole = False
            continue
        if body is None:
            continue
        sitemap = await asyncio.to_thread(read_sitemap, body)
        listing.is_whole = listing.is_whole and sitemap.is_whole
        if sitemap.is_an_index:
            more = [url for url in dict.fromkeys(sitemap.urls) if url not in seen]
            seen.update(more)
            # Those in the start's own folder are likeliest to list its pages.
            waiting += sorted(more, key=lambda url: site.scope.folder not in url)
        else:
            listing.links |= dict.fromkeys(sitemap.urls, "")
            listing.sitemap_entries += len(sitemap.urls)
    if waiting:
        listing.is_whole = False


async def _llms_txt(visitor: Visitor, site: Site) -> dict[str, str]:
    for url in _places(site, "llms.txt"):
        try:
            body = await visitor.download(site, url, _LLMS_TXT)
        except InvalidRequestError:
            continue
        if body is not None:
            return await asyncio.to_thread(links_in, body.decode("utf-8-sig", errors="replace"), url)
    return {}
