"""Where a web page leads: its links, and the address that it sends a browser on to."""

import re
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kimisearch._text import clean

_LINKS = "a[href], area[href], frame[src], iframe[src]"
_FRAMES = ("frame", "iframe")
_LABELS = ("alt", "title", "aria-label")
_LONGEST_TEXT = 300  # A link may wrap a whole card, or the rest of the page if it is never closed.
_LONGEST_ADDRESS = 8192
_LONGEST_DELAY = 10  # Seconds. A page that waits longer is there to be read.
_WEB_ADDRESS = re.compile(r"https?://[^/?#]")
_ORIGIN = re.compile(r"https?://[\w.:-]++(?=/)", re.ASCII)
_FROM_THE_ROOT = re.compile(r"/(?:[\w~%+-][\w.~%+-]*+/?)*+(?:\?.+)?")  # With no `.`, `..` or `//` in it.
# Folders and then a file's name, with nothing in it that needs resolving.
_FILE_IN_A_FOLDER = re.compile(r"(/?(?:[\w.~%+-]++/)*+)((?:[\w~%+-][\w.~%+-]*+)(?:\?.+)?)")
_REFRESH = re.compile(
    r"""\s*+(?P<delay>\d{1,9}+)[\d.]*+[\s;,]++(?:url\s*+=\s*+)?(?:'([^']*+)|"([^"]*+)|(.*+))""",
    re.IGNORECASE,
)


class Resolver:
    """Makes addresses absolute. `urljoin` is slow, so it runs once for each folder, not for each link."""

    def __init__(self, base: str) -> None:
        self._base = base.partition("#")[0]
        self._origin = found[0] if (found := _ORIGIN.match(base)) else ""
        self._joined: dict[str, str] = {}

    def resolve(self, reference: str) -> str:
        """The whole address, or "" if it is not that of a web page."""
        if not reference.isprintable():
            reference = clean(reference).replace("\n", "").replace("\t", "")
        address, _, fragment = reference.strip().replace(" ", "%20").partition("#")
        if not address:
            address = self._base
        elif self._origin and _FROM_THE_ROOT.fullmatch(address):
            address = self._origin + address
        elif found := _FILE_IN_A_FOLDER.fullmatch(address):
            address = self._join(found[1] or "./") + found[2]
        elif not _WEB_ADDRESS.match(address):
            address = self._join(address)
        if not _WEB_ADDRESS.match(address) or len(address) + len(fragment) > _LONGEST_ADDRESS:
            return ""
        return f"{address}#{fragment}" if fragment else address

    def _join(self, reference: str) -> str:
        if reference not in self._joined:
            path, mark, query = reference.partition("?")
            try:  # Browsers read a backslash in a path as a slash.
                joined = urljoin(self._base, path.replace("\\", "/") + mark + query)
                self._joined[reference] = urlsplit(joined).geturl()  # With the scheme in lower case.
            except ValueError:
                self._joined[reference] = ""
        return self._joined[reference]


def base_of(tree: LexborHTMLParser, url: str) -> str:
    """The address that the page's relative links start from."""
    base = tree.css_first("base[href]")
    return (base and Resolver(url).resolve(base.attrs.get("href") or "")) or url


def links_of(tree: LexborHTMLParser, base: str) -> list[tuple[str, str]]:
    """Each address once, in the page's order, with the first text that the page gives it."""
    resolver = Resolver(base)
    texts: dict[str, str] = {}
    for link in tree.css(_LINKS):
        tag = link.tag
        reference = link.attrs.get("src" if tag in _FRAMES else "href")
        if not reference or reference == "#":  # A button for a script.
            continue
        if (address := resolver.resolve(reference)) and not texts.get(address):
            # What a frame holds is for browsers without frames.
            words = (link.text().split() if tag == "a" else None) or _label_of(link).split()
            texts[address] = clean(" ".join(words))[:_LONGEST_TEXT]
    return list(texts.items())


def refresh_of(tree: LexborHTMLParser, base: str, url: str) -> str:
    """The other page that a meta refresh soon leads to, or ""."""
    for meta in tree.css("meta[http-equiv=refresh i]"):
        found = _REFRESH.match(meta.attrs.get("content") or "")
        if found and int(found["delay"]) <= _LONGEST_DELAY and (target := found[2] or found[3] or found[4]):
            address = Resolver(base).resolve(target)
            if address.partition("#")[0] != url.partition("#")[0]:
                return address
    return ""


def _label_of(link: LexborNode) -> str:
    holders = [link, *link.css("img")]
    return next((label for name in _LABELS for one in holders if (label := one.attrs.get(name))), "")
