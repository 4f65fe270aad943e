"""Which addresses belong to a site, and which of them are one page."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

from kimisearch._urls.identity import crawl_key, served_path, without_tracking
from kimisearch._urls.url import parse_url

_FILE = re.compile(r"(?i)\.(?:[sx]?html?|php|aspx?|jsp|pdf|txt|md)\Z")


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
    if (parsed := parse_url(url)) is None:
        return None
    asked = without_tracking(parsed)._replace(path=parsed.path or "/")
    return Address(str(asked), parsed.origin, served_path(parsed), crawl_key(parsed))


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
