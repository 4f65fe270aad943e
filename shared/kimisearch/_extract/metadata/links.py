"""Where a web page leads: its links, and the address that it sends a browser on to."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kimisearch._extract.dom import replace_by_text, stated, wrap
from kimisearch._text import clean
from kimisearch._urls.url import MAX_URL, parse_url

_LINKS = "a[href], area[href], frame[src], iframe[src]"
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp])[?# ]| application/(?:pdf|msword|vnd\.(?:ms-|o))")
_REFRESH = re.compile(r"""(?i)\s*+(\d{1,9}+)[\d.]*+[\s;,]++(?:url\s*+=\s*+)?(?:'([^']*+)|"([^"]*+)|(.*+))""")
_LABELS = ("alt", "title", "aria-label")
_LONGEST_TEXT = 300  # A link may wrap a whole card, or the rest of the page if it is never closed.
_LONGEST_DELAY = 10  # Seconds. A page that waits longer is there to be read.


def absolute(reference: str, base: str) -> str:
    """The whole address, or "" if it is not that of a web page."""
    url = parse_url(clean(reference), base) if len(reference) <= MAX_URL else None
    return str(url or "")


def base_of(tree: LexborHTMLParser, url: str) -> str:
    """The address that the page's relative links start from."""
    base = tree.css_first("base[href]")
    return (base and absolute(base.attrs.get("href") or "", url)) or url


def link_embedded_files(tree: LexborHTMLParser) -> None:
    """Put a link in the place of each document. In a quotation, it is not taken for a menu."""
    for file in tree.css(":is(embed[src], object[data], iframe[src]):not(object[data] *)"):
        source = file.attrs.get("src") or file.attrs.get("data") or ""
        if _DOCUMENT.search(f"{source} {file.attrs.get('type')}".lower()):
            wrap(file, "blockquote")
            wrap(file, "a").attrs["href"] = source
            replace_by_text(file, _label_of(file) or source.partition("?")[0].rpartition("/")[2] or source)


def links_of(tree: LexborHTMLParser, base: str) -> list[tuple[str, str]]:
    """Each address once, in the page's order, with the first text that the page gives it."""
    texts: dict[str, str] = {}
    for link in tree.css(_LINKS):
        reference = link.attrs.get("src" if link.tag in ("frame", "iframe") else "href")
        if not reference or reference == "#":  # A button for a script.
            continue
        if (address := absolute(reference, base)) and not texts.get(address):
            # What a frame holds is for browsers without frames.
            words = (link.text().split() if link.tag == "a" else None) or _label_of(link).split()
            texts[address] = clean(" ".join(words))[:_LONGEST_TEXT]
    return list(texts.items())


def refresh_of(tree: LexborHTMLParser, base: str, url: str) -> str:
    """The other page that a meta refresh soon leads to, or ""."""
    for meta in tree.css("meta[http-equiv=refresh i]"):
        found = _REFRESH.match(meta.attrs.get("content") or "")
        target = (found[2] or found[3] or found[4] or "").strip() if found else ""
        if found and target and int(found[1]) <= _LONGEST_DELAY:
            address = absolute(target, base)
            if address.partition("#")[0] != url.partition("#")[0]:
                return address
    return ""


def _label_of(link: LexborNode) -> str:
    return stated([link, *link.css("img")], _LABELS)
