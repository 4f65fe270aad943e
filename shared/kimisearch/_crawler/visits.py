"""What a crawl has seen of a page and of a site, and what may keep that for later."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from kimisearch._crawler.robots import Robots
from kimisearch._crawler.scope import Address, Scope
from kimisearch._extract.formats import SIGN_IN
from kimisearch._models import Page


class Visit(NamedTuple):
    address: Address
    """Where the redirects ended."""
    page: Page
    links: list[tuple[str, str]]
    refresh: str = ""
    """Where a stub leads, or a redirect that the crawl did not follow."""
    obstacle: str = ""
    """Why the page has no text to read, such as a bot check. Its links still count."""
    language: str = ""
    nofollow: Sequence[str] = ()
    is_temporary: bool = False

    @property
    def is_a_sign_in(self) -> bool:
        return self.obstacle == SIGN_IN


class PageCache(Protocol):
    async def recall(self, url: str) -> Page | None: ...

    async def keep(self, url: str, page: Page) -> None: ...


@dataclass
class Site:
    """What is known of a site once its start has been read. Later crawls may use it again."""

    scope: Scope
    robots: Robots
    start: Visit
    start_html: bytes = field(repr=False)
    """It tells which generator made the site."""
    is_a_list: bool = False
    """Whether the start is a sitemap or a feed, whose pages are all that is wanted."""
    missed_slashes: int = 0
    """How many more of its links have lacked a last slash than have rightly had none."""
