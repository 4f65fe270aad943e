"""Finding a site's sitemaps and its llms.txt, and the pages that they list."""

import asyncio
import html
import re
from collections import deque
from dataclasses import dataclass, field
from functools import partial

from kimisearch._crawler.ledger import MAX_ADDRESSES
from kimisearch._crawler.sitemaps import MAX_SITEMAP, links_of_markdown, links_of_sitemap
from kimisearch._crawler.visitor import GONE, Visitor, is_absent
from kimisearch._crawler.visits import Site
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.body import Wanted
from kimisearch._text import for_a_note
from kimisearch._urls.url import parse_url

MAX_FILES = 200
_SITEMAP = Wanted("application/xml, text/xml, */*;q=0.5", MAX_SITEMAP)
_LLMS_TXT = Wanted("text/markdown, text/plain", 2 * 2**20, truncate=True)
_SITEMAP_LINK = re.compile(rb"""(?i)<link(?=[^<>]*\brel=["']?sitemap)[^<>]*\bhref=["']?([^"'\s<>]++)""")

IndexEntry = tuple[str, str, str]
"""A page or a section of one in a search index: the page's URL, a heading and a text."""


@dataclass
class Listing:
    """What a site says of its own pages."""

    links: dict[str, str] = field(default_factory=dict)
    """By its URL, the title of each page if the list gives one."""
    entries: list[IndexEntry] = field(default_factory=list, repr=False)
    gaps: set[str] = field(default_factory=set)
    """The first reason why it may lack pages that the site's lists have."""

    def note_gap(self, kind: str, url: str, problem: str) -> None:
        self.gaps = self.gaps or {f"the {kind} at {for_a_note(url, 200)} {problem}"}


async def read_listings(
    visitor: Visitor, site: Site, most_files: int = MAX_FILES, room: int = MAX_ADDRESSES
) -> Listing:
    """Of the site's scope, `room` pages at most from `most_files` sitemaps, and as many from llms.txt."""
    listing = Listing()
    _, titled = await asyncio.gather(
        _sitemaps(visitor, site, listing, most_files, room), _llms_txt(visitor, site, listing, room)
    )
    listing.links.update(titled)
    return listing


def _places(site: Site, name: str) -> list[str]:
    """In the manual's folder, at the top of its host, and in the top folder, where a project's site lies."""
    folder = site.scope.folder
    folders = () if site.is_a_list else (folder, "/", folder[: folder.find("/", 1) + 1] or "/")
    return [f"{site.scope.origin}{one}{name}" for one in dict.fromkeys(folders)]


def _named_sitemaps(site: Site) -> list[str]:
    if site.is_a_list:
        return [site.start.address.url]
    linked = (html.unescape(path.decode(errors="replace")) for path in _SITEMAP_LINK.findall(site.start_html))
    urls = (parse_url(one, site.start.address.url) for one in (*site.robots.sitemaps, *linked))
    return [site.scope.on_its_scheme(str(url)) for url in urls if url]


async def _sitemaps(visitor: Visitor, site: Site, listing: Listing, most_files: int, room: int) -> None:
    """One that was only guessed at may well be missing. One that the site names must be there."""
    named = set(urls := _named_sitemaps(site))
    guessed = _places(site, "sitemap.xml")
    waiting = deque(dict.fromkeys([*urls, *guessed]))
    for _ in range(most_files):
        if not waiting or room < 0:
            break
        url = waiting.popleft()
        read = partial(links_of_sitemap, scope=site.scope, room=room)
        try:
            sitemap = await visitor.download(site, url, _SITEMAP, read)
        except InvalidRequestError as error:
            if error.status_code not in GONE and (url in named or not is_absent(error)):
                listing.note_gap("sitemap", url, "could not be read")
            continue
        if not sitemap["is_whole"] or (url in named and not sitemap["is_a_list"]):
            listing.note_gap("sitemap", url, "could not be read to its end")
        if sitemap["is_an_index"]:
            more = [url for url, _ in sitemap["links"] if url not in named and url not in guessed]
            named.update(more)
            waiting += more
        else:
            listing.links.update(sitemap["links"])
            room = sitemap["room"]
    for url in named.intersection(waiting):
        listing.note_gap("sitemap", url, "is beyond those that are read")


async def _llms_txt(visitor: Visitor, site: Site, listing: Listing, room: int) -> list[tuple[str, str]]:
    for url in _places(site, "llms.txt")[:2]:
        read = partial(links_of_markdown, url=url, room=room, scope=site.scope)
        try:
            found = await visitor.download(site, url, _LLMS_TXT, read)
        except InvalidRequestError as error:
            if not is_absent(error):
                listing.note_gap("llms.txt", url, "could not be read")
            continue
        if not found["is_whole"]:
            listing.note_gap("llms.txt", url, "could not be read to its end")
        return list(found["links"])
    return []
