"""Finding a site's sitemaps and its llms.txt, and the pages that they list."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from functools import partial

from kimisearch._crawler.frontier import MAX_ADDRESSES
from kimisearch._crawler.sitemaps import MAX_SITEMAP, links_of_markdown, links_of_sitemap
from kimisearch._crawler.visitor import Site, Visitor
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.body import Wanted
from kimisearch._http.loop import in_real_thread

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

    def add(self, links: list[tuple[str, str]]) -> None:
        for url, title in links:  # One `update` would let no other thread run.
            self.links[url] = title


async def read_listings(
    visitor: Visitor, site: Site, most_files: int = MAX_FILES, room: int = MAX_ADDRESSES
) -> Listing:
    """The pages in the site's scope: `room` at most from `most_files` sitemaps, and as many from llms.txt."""
    listing = Listing()
    _, titled = await asyncio.gather(
        _sitemaps(visitor, site, listing, most_files, room), _llms_txt(visitor, site, listing, room)
    )
    await in_real_thread(partial(listing.add, titled))
    return listing


def _places(site: Site, name: str) -> list[str]:
    """In the start's folder, and at the top of its host."""
    origin = site.scope.origin
    return list(dict.fromkeys([f"{origin}{site.scope.folder}{name}", f"{origin}/{name}"]))


async def _sitemaps(visitor: Visitor, site: Site, listing: Listing, most_files: int, room: int) -> None:
    named = [url for url in site.robots.sitemaps if url.startswith(site.scope.origin)]
    waiting = deque(dict.fromkeys([*named, *_places(site, "sitemap.xml")]))
    seen = set(waiting)
    for _ in range(most_files):
        if not waiting or room < 0:
            break
        read = partial(links_of_sitemap, scope=site.scope, room=room)
        try:
            sitemap = await visitor.download(site, waiting.popleft(), _SITEMAP, read)
        except InvalidRequestError:
            listing.is_whole = False
            continue
        if sitemap is None:
            continue
        listing.is_whole = listing.is_whole and sitemap["is_whole"]
        if sitemap["is_an_index"]:
            more = [url for url, _ in sitemap["links"] if url not in seen]
            seen.update(more)
            waiting += more
        else:
            await in_real_thread(partial(listing.add, sitemap["links"]))
            listing.sitemap_entries += len(sitemap["links"])
            room = sitemap["room"]
    if waiting:
        listing.is_whole = False


async def _llms_txt(visitor: Visitor, site: Site, listing: Listing, room: int) -> list[tuple[str, str]]:
    for url in _places(site, "llms.txt"):
        read = partial(links_of_markdown, url=url, room=room, scope=site.scope)
        try:
            found = await visitor.download(site, url, _LLMS_TXT, read)
        except InvalidRequestError:
            continue
        if found is not None:
            listing.is_whole = listing.is_whole and found["is_whole"]
            return list(found["links"])
    return []
