"""Which addresses belong to a site, and which of them are one page."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from kimisearch._fetcher.guard import DEFAULT_PORTS

# Parameters that tell where a visitor came from, or how to show a page, and never which page it is.
_TRACKING = re.compile(
    r"(?i)(?:utm_\w+|[fgd]b?clid|msclkid|yclid|igshid|mc_[ce]id|_ga|_gl|spm|ref_src|highlight"
    r"|jsessionid|phpsessid|sessionid)(?:=|\Z)"
)
# default.html and Index.html can be pages of their own. Where they are copies, their text shows it.
_INDEX_FILE = re.compile(r"/index\.(?:[sx]?html?|php|aspx?)\Z")
_FILE = re.compile(r"(?i)\.(?:[sx]?html?|php|aspx?|jsp|pdf|txt|md)\Z")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SLASHES = re.compile(r"[/\\]++")


class Address(NamedTuple):
    url: str
    """What to ask for: the URL without its fragment, its login and its tracking parameters."""
    origin: str
    path: str
    """Decoded, as a server reads it."""
    key: str
    """What all the URLs of one page have in common."""


def address_of(url: str) -> Address | None:
    """None for anything but the address of a web page."""
    return _address_of(url.partition("#")[0])


@lru_cache(maxsize=4096)  # Every page of a site links to the same menu.
def _address_of(url: str) -> Address | None:
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return None
    if parts.scheme not in DEFAULT_PORTS or not host or _CONTROL.search(url):
        return None
    origin = f"{parts.scheme}://[{host}]" if ":" in host else f"{parts.scheme}://{host}"
    if port not in (None, DEFAULT_PORTS[parts.scheme]):
        origin += f":{port}"
    parameters = [one for one in parts.query.split("&") if one and not _TRACKING.match(one)]
    path = _SLASHES.sub("/", unquote(parts.path)) or "/"
    url, key = origin + (parts.path or "/"), origin + _INDEX_FILE.sub("", path).rstrip("/")
    if parameters:
        url += f"?{'&'.join(parameters)}"
        key += f"?{'&'.join(sorted(map(unquote, parameters)))}"
    return Address(url, origin, path, key)


@dataclass(frozen=True)
class Scope:
    """One scheme, host, port and folder."""

    origin: str
    folder: str

    @classmethod
    def around(cls, start: Address, links: Iterable[str]) -> Self:
        """A start such as /docs is a folder if it links to pages beneath it, and otherwise a page in one."""
        if not start.path.endswith("/") and not _FILE.search(start.path):
            beneath = cls(start.origin, f"{start.path}/")
            found = (address for address in map(address_of, links) if address)
            if any(beneath.holds(address) and address.key != start.key for address in found):
                return beneath
        return cls(start.origin, start.path[: start.path.rindex("/") + 1])

    def holds(self, address: Address) -> bool:
        """A `..` that is left in a path was encoded, so that only the server would act on it."""
        if address.origin != self.origin or "/.." in address.path:
            return False
        return f"{address.path}/".startswith(self.folder)
