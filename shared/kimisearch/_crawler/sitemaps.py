"""Reading a site's own lists of its pages: sitemaps, their indexes, and llms.txt."""

import gzip
import html
import io
import re
import zlib
from itertools import islice
from typing import NamedTuple

MAX_SITEMAP = 50 * 2**20
"""Bytes, after decompression. This and the number of entries are the protocol's own limits."""
MAX_ENTRIES = 50_000
_GZIP = b"\x1f\x8b"
# No XML parser is needed for one element, and none can then be made to expand entities.
_LOCATION = re.compile(
    r"<(?!image:|video:)(?:\w{1,20}+:)?loc>\s*+(?:<!\[CDATA\[\s*+([^\s<>]+?)\s*+\]\]>|([^<>]++))"
)
_INDEX = re.compile(r"<(?:\w{1,20}+:)?sitemapindex")
_LINE = re.compile(r"(?m)^[ \t\ufeff]*+(https?://\S++)[ \t\r]*+$")
_AMPERSAND = re.compile(r"&(?:amp|apos|quot|lt|gt|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


class Sitemap(NamedTuple):
    urls: list[str]
    is_an_index: bool = False
    is_whole: bool = True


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
    if text.lstrip().startswith("<"):
        found = (one[1] or _AMPERSAND.sub(_unescape, one[2].strip()) for one in _LOCATION.finditer(text))
    else:
        found = (line[1] for line in _LINE.finditer(text))
    urls = list(islice(found, MAX_ENTRIES + 1))
    return Sitemap(urls[:MAX_ENTRIES], bool(_INDEX.search(text)), len(urls) <= MAX_ENTRIES)


def _unescape(entity: re.Match[str]) -> str:
    """`html.unescape` alone would also take the `&copy` of `?a=1&copy=2` for a sign."""
    return html.unescape(entity[0])
