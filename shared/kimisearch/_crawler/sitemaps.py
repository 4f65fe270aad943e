"""Reading a site's own lists of its pages: sitemaps, their indexes, and llms.txt."""

import gzip
import html
import io
import re
import zlib
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from kimisearch._crawler.scope import Scope, address_of
from kimisearch._fetcher.worker import Outcome, first_links, room_for

MAX_SITEMAP = 50 * 2**20
"""Bytes, after decompression. This and the number of entries are the protocol's own limits."""
MAX_ENTRIES = 50_000
_ROOM_FOR_SITEMAPS = 1000  # Of those in an index, which is more than a crawl reads.
_ROOM_FOR_OUTSIDERS = 1000  # Of each list, for the record.
_GZIP = b"\x1f\x8b"
# No XML parser is needed for one element, and none can then be made to expand entities.
_LOCATION = re.compile(
    r"<(?!image:|video:)(?:\w{1,20}+:)?loc>\s*+(?:<!\[CDATA\[\s*+([^\s<>]+?)\s*+\]\]>|([^<>]++))"
)
_ENTRY_OF_A_FEED = re.compile(
    r"""(?x) <link (?: >\s*+ (?:<!\[CDATA\[\s*+([^\s<>]+?)\s*+\]\]> | (?=[^<>]))    # RSS
        | (?![^<>]*rel=["'](?!alternate)) \s[^<>]*?href=["'] ) ([^<>"']*+)          # Atom"""
)
_ROOT = re.compile(r"<(?:\w{1,20}+:)?(urlset|sitemapindex|rss|feed)\b[^<>]*+>")
_PROLOGUE = re.compile(r"\A(?:<[?!][^<>]*+>\s*+)*+")
_FEEDS = ("rss", "feed")
_OPENING = 4096  # Characters in which the root element starts, and ends.
_LINE = re.compile(r"(?m)^[ \t\ufeff]*+(https?://\S++)[ \t\r]*+$")
_AMPERSAND = re.compile(r"&(?:amp|apos|quot|lt|gt|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


class Sitemap(NamedTuple):
    urls: list[str]
    is_an_index: bool = False
    is_whole: bool = True


def links_of_sitemap(body: bytes, scope: Scope, room: int) -> Outcome:
    """The first of its pages, with few of those outside the scope, or the first of an index's sitemaps."""
    sitemap = read_sitemap(body)
    links = [(scope.on_its_scheme(url), "") for url in dict.fromkeys(sitemap.urls)]
    if sitemap.is_an_index:
        # Those in the start's own folder are likeliest to list its pages.
        links.sort(key=lambda link: scope.folder not in link[0])
        outcome = _bounded(links, None, _ROOM_FOR_SITEMAPS)
    else:
        outcome = _bounded(links, scope, room)
    return outcome | {
        "is_a_list": bool(sitemap.urls or _ROOT.search(body[:_OPENING].decode(errors="replace"))),
        "is_an_index": sitemap.is_an_index,
        "is_whole": sitemap.is_whole and outcome["is_whole"],
    }


def links_of_markdown(body: bytes, url: str, room: int, scope: Scope | None = None) -> Outcome:
    from kimisearch._document.links import links_in  # Few workers need it.

    return _bounded(links_in(body.decode("utf-8-sig", errors="replace"), url).items(), scope, room)


def _bounded(links: Iterable[tuple[str, str]], scope: Scope | None, room: int) -> Outcome:
    inside, outside = [], []
    for link in links:
        address = scope and address_of(link[0])
        if not scope or (address and scope.holds(address)):
            inside.append(link)
        elif address and address.origin == scope.origin:
            outside.append(link)
    inside, outside = first_links(inside, room), first_links(outside, _ROOM_FOR_OUTSIDERS)
    room -= sum(map(room_for, inside))
    return {"links": inside + outside, "room": room, "is_whole": room >= 0}


def read_sitemap(body: bytes) -> Sitemap:
    """XML or plain text, perhaps in gzip."""
    if body.startswith(_GZIP):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_SITEMAP + 1)
        except (OSError, EOFError, zlib.error):
            return Sitemap([], is_whole=False)
    if len(body) > MAX_SITEMAP:
        return Sitemap([], is_whole=False)
    text = body.decode("utf-8-sig", errors="replace")
    root = _ROOT.search(text, 0, _OPENING)
    if text.lstrip().startswith("<"):
        pattern = _ENTRY_OF_A_FEED if root and root[1] in _FEEDS else _LOCATION
        found = (one[1] or _AMPERSAND.sub(_unescape, one[2].strip()) for one in pattern.finditer(text))
    else:
        found = (line[1] for line in _LINE.finditer(text))
    urls = list(islice(found, MAX_ENTRIES + 1))
    is_closed = (
        not root or root[0].endswith("/>") or f"{root[1]}>" in text[max(root.end(), len(text) - _OPENING) :]
    )
    return Sitemap(
        urls[:MAX_ENTRIES], bool(root and root[1] == "sitemapindex"), is_closed and len(urls) <= MAX_ENTRIES
    )


def is_a_list(path: str, opening: bytes) -> bool:
    """Whether a file that starts so is a sitemap or a feed, whatever its name."""
    if opening.startswith(_GZIP):
        return "sitemap" in path
    text = opening[:_OPENING].decode("utf-8-sig", errors="replace").strip()
    lines = text.splitlines()[: -1 if len(opening) > _OPENING else None]
    return bool(
        _ROOT.match(_PROLOGUE.sub("", text)) or (lines and all(map(_LINE.fullmatch, filter(None, lines))))
    )


def _unescape(entity: re.Match[str]) -> str:
    """`html.unescape` alone would also take the `&copy` of `?a=1&copy=2` for a sign."""
    return html.unescape(entity[0])
