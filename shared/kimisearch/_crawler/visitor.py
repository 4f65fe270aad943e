"""The requests of one crawl, each within the site, its robots.txt, and the crawl's own bounds."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

from kimisearch._crawler.frontier import MAX_ADDRESSES
from kimisearch._crawler.robots import MAX_ROBOTS, Robots
from kimisearch._crawler.scope import Address, Scope, address_of
from kimisearch._crawler.sitemaps import links_of_markdown
from kimisearch._exceptions import InvalidRequestError, reworded
from kimisearch._fetcher.body import Wanted
from kimisearch._fetcher.clock import Clock
from kimisearch._fetcher.download import Downloader, web_address
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._fetcher.guard import host_key
from kimisearch._fetcher.visit import PAGE, extract, page_from
from kimisearch._fetcher.worker import SKIMMED_CHARACTERS, Outcome, Reader, room_for
from kimisearch._fetcher.workers import workers
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Page
from kimisearch._version import __version__

_ROBOTS = Wanted("text/plain, */*;q=0.1", MAX_ROBOTS, truncate=True)
_MOST_MOVES = 5  # Of the start, to another origin or by a refresh.
_START_KEPT = 2**19  # Bytes of the start's HTML.
_TOO_MANY = 429


class OutOfBoundsError(InvalidRequestError):
    """The crawl may not go where a redirect leads."""


class OutOfRequestsError(InvalidRequestError):
    """The crawl has made all the requests that it may."""


class _NewOriginError(InvalidRequestError):
    """The start redirects to a site whose robots.txt must be read first. The message is the address."""


class Visit(NamedTuple):
    address: Address
    """Where the redirects ended."""
    page: Page
    links: list[tuple[str, str]]
    refresh: str = ""
    """For a stub, where it leads."""
    obstacle: str = ""
    """Why the page has no text to read, such as a bot check. Its links still count."""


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


@dataclass
class Visitor:
    fetcher: LocalFetcher
    allows: Callable[[str], bool] = lambda url: True
    """The caller's own limit on where the start may be or move to."""
    most_requests: float = math.inf
    ends_at: float = math.inf
    """By `time.monotonic`. With no end, it waits for as long as a site asks."""
    cache: PageCache | None = None
    requests: int = 0
    wants_only_links: Callable[[Address], bool] = lambda address: False
    skim_to: int | None = None
    """For a map, the most links to take from a page or a search index. Little of their text is kept."""

    @property
    def is_spent(self) -> bool:
        return self.requests >= self.most_requests or time.monotonic() >= self.ends_at

    def has_skipped_links(self, visit: Visit) -> bool:
        if self.skim_to is None:
            return False
        is_cut = visit.page.html_links is None and len(visit.page.markdown) >= SKIMMED_CHARACTERS
        return is_cut or sum(map(room_for, visit.links)) > self.skim_to

    async def open(self, url: str, *, obey_robots: bool = True) -> Site:
        """Read the start, wherever its own redirects lead. It raises if that fails."""
        workers().warm_up()
        known: dict[str, Robots] = {}
        for _ in range(_MOST_MOVES):
            if (address := address_of(url)) is None:
                raise InvalidRequestError("This URL is not the address of a web page. Use another source.")
            self._check_filters(address.url)
            if address.origin not in known:
                known[address.origin] = await self._robots(address.origin, obey_robots)
            robots = known[address.origin]
            try:
                visit, body = await self._read(address, robots, partial(self._vet_start, address, robots))
            except _NewOriginError as moved:
                url = str(moved)
                continue
            if not (url := visit.refresh):
                links = (link for link, _ in visit.links)
                scope = await in_real_thread(partial(Scope.around, visit.address, links))
                return Site(scope, robots, visit, body)
        raise InvalidRequestError("The site's start redirects too many times. Use another source.")

    async def visit(self, site: Site, address: Address, may_follow: Callable[[Address], bool]) -> Visit:
        """One page. A redirect to another is followed if that is in the site and `may_follow` agrees."""

        def vet(url: str) -> None:
            target = address_of(url)
            is_the_same = target is not None and target.key == address.key
            if not (target and site.scope.holds(target) and (is_the_same or may_follow(target))):
                raise OutOfBoundsError("This page redirects out of the crawl.")

        if self.cache and (page := await self.cache.recall(address.url)):
            vet(page.url)
            return Visit(address_of(page.url) or address, page, await self._links_of(page))
        visit, _ = await self._read(address, site.robots, vet)
        if self.cache and not (visit.refresh or visit.obstacle):
            await self.cache.keep(address.url, visit.page)
        return visit

    async def download(self, site: Site, url: str, wanted: Wanted, read: Reader) -> Outcome | None:
        """What a worker reads in a file from anywhere on the site's host. None if there is none for us."""

        def vet(hop: str) -> None:
            target = address_of(hop)
            if not (target and target.origin == site.scope.origin and site.robots.allows(target.url)):
                raise OutOfBoundsError("This file is outside the site.")

        try:
            async with self._downloader(vet, site.robots).download(url, wanted) as download:
                return await download.in_a_worker(read)
        except InvalidRequestError as error:
            if isinstance(error, OutOfBoundsError) or _is_absent(error):
                return None
            raise

    async def _robots(self, origin: str, is_obeyed: bool) -> Robots:
        """A file that is missing allows everything, and one that fails forbids everything."""
        robots = Robots("", self.fetcher.user_agent or f"kimisearch/{__version__}")
        try:
            downloader = self._downloader(self._check_filters, robots)
            async with downloader.download(f"{origin}/robots.txt", _ROBOTS) as download:
                text = download.body.decode("utf-8-sig", errors="replace")
        except InvalidRequestError as error:
            if _is_absent(error) or not is_obeyed:
                return robots
            if error.status_code is None:
                raise
            advice = f"The site's robots.txt failed with HTTP {error.status_code}, which forbids a crawl."
            raise reworded(error, f"{advice} Try again later, or fetch single pages.") from None
        return await in_real_thread(partial(Robots, text, robots.user_agent, is_obeyed=is_obeyed))

    def _check_filters(self, url: str) -> None:
        if not self.allows(url):
            raise InvalidRequestError(
                "This URL is outside the sites that this tool may read. Use another source."
            )

    def _vet_start(self, start: Address, robots: Robots, url: str) -> None:
        target = address_of(url)
        if target is None or target.origin != start.origin:
            raise _NewOriginError(url)
        if not robots.allows(target.url):
            raise InvalidRequestError(
                "The site's robots.txt forbids a crawl from here. Fetch single pages instead."
            )

    async def _read(
        self, address: Address, robots: Robots, vet: Callable[[str], None]
    ) -> tuple[Visit, bytes]:
        async with self._downloader(vet, robots).download(address.url, PAGE) as download:
            landed = address
            if download.url != web_address(address.url):
                landed = address_of(str(download.url)) or address
            only_links = self.wants_only_links(landed)
            extraction = await extract(download, only_links=only_links, skim_to=self.skim_to)
            page = await in_real_thread(partial(page_from, extraction, landed.url))
            links = await self._links_of(page)
        return Visit(landed, page, links, extraction.refresh, extraction.obstacle), download.body[
            :_START_KEPT
        ]

    async def _links_of(self, page: Page) -> list[tuple[str, str]]:
        if page.html_links is not None:
            return page.html_links
        read = partial(links_of_markdown, url=page.url, room=self.skim_to or MAX_ADDRESSES)
        async with (clock := Clock(patient=True)).running():
            found = await workers().run(read, page.markdown.encode(), host_key(web_address(page.url)), clock)
        return list(found["links"])

    def _downloader(self, vet: Callable[[str], None], robots: Robots) -> Downloader:
        def vet_and_count(url: str) -> None:
            vet(url)
            if self.requests >= self.most_requests:
                raise OutOfRequestsError("The crawl has made all the requests that it may.")
            self.requests += 1

        is_patient = self.ends_at == math.inf
        clock = Clock(patient=True) if is_patient else Clock(max(self.ends_at - time.monotonic(), 0))
        return Downloader(self.fetcher, clock, vet_and_count, robots.crawl_delay)


def _is_absent(error: InvalidRequestError) -> bool:
    return error.status_code is not None and error.status_code < 500 and error.status_code != _TOO_MANY
