"""The requests of one crawl, each within the site, its robots.txt, and the crawl's own bounds."""

import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from kimisearch._crawler import docsify
from kimisearch._crawler.ledger import MAX_ADDRESSES
from kimisearch._crawler.refresh_file import RefreshFile
from kimisearch._crawler.robots import MAX_ROBOTS, Robots
from kimisearch._crawler.scope import Address, Scope, address_of
from kimisearch._crawler.sitemaps import is_a_list, links_of_markdown
from kimisearch._crawler.stand_ins import may_stand_in
from kimisearch._crawler.triage import is_a_way_in, is_an_asset, signs_out
from kimisearch._crawler.visits import PageCache, Site, Visit
from kimisearch._exceptions import InvalidRequestError, reworded
from kimisearch._extract.formats import SIGN_IN
from kimisearch._fetcher.body import Wanted
from kimisearch._fetcher.download import Download, Downloader, web_address
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._fetcher.guard import host_key
from kimisearch._fetcher.politeness import Clock
from kimisearch._fetcher.visit import PAGE, extract, page_from
from kimisearch._fetcher.worker import SKIMMED_CHARACTERS, Outcome, Reader, room_for
from kimisearch._fetcher.workers import workers
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Page
from kimisearch._search.filters import OUTSIDE_THE_SITES
from kimisearch._version import __version__

_ROBOTS = Wanted("text/plain, */*;q=0.1", MAX_ROBOTS, truncate=True)
_START = replace(PAGE, check_type=None)  # It may be a sitemap, in any type.
_HEAD = replace(_START, method="HEAD")
_MOST_MOVES = 5  # Of the start, to another origin or by a refresh.
_START_KEPT = 2**19  # Bytes of the start's HTML.
_SMALL_LIST = 2**19  # Bytes.
GONE = (404, 410)
_TOO_MANY = 429
_LONGEST_DELAY = 60  # Seconds between requests.
_SLASHES_MISSED = 2  # Redirects that show a site's habit.
_LANGUAGE = re.compile(rb"""(?i)<html\s[^<>]{0,500}?\blang=["']?([\w-]++)""")
_FILE_NAME = re.compile(r"\.[A-Za-z]\w{0,4}\Z")


class OutOfBoundsError(InvalidRequestError):
    """The crawl may not go where a redirect leads. The message is the address."""


class OutOfRequestsError(InvalidRequestError):
    """The crawl has made all the requests that it may."""


class ErrorPageError(InvalidRequestError):
    """A page redirects, but only for now, to one that does not exist."""


@dataclass
class Visitor:
    fetcher: LocalFetcher
    allows: Callable[[str], bool] = lambda url: True
    """The caller's own limit on where the start may be or move to."""
    most_requests: float = math.inf
    ends_at: float = math.inf
    """By `time.monotonic`. With no end, it waits for as long as a site asks."""
    cache: PageCache | None = None
    memory: RefreshFile | None = None
    """The visits of an earlier load, so that a page is sent again only if it has changed."""
    requests: int = 0
    redirects: int = 0
    free_redirects: int = 0
    """So many do not count against `most_requests`."""
    takes_the_whole_manual: bool = False
    obeys_robots: bool = True
    wants_only_links: Callable[[Address], bool] = lambda address: False
    skim_to: int | None = None
    """For a map, the most links to take from a page. Little of their text is kept."""

    @property
    def is_spent(self) -> bool:
        return self._is_out_of_requests or time.monotonic() >= self.ends_at

    @property
    def _is_out_of_requests(self) -> bool:
        return self.requests - min(self.redirects, self.free_redirects) >= self.most_requests

    def has_skipped_links(self, visit: Visit) -> bool:
        if self.skim_to is None:
            return False
        is_cut = visit.page.html_links is None and len(visit.page.markdown) >= SKIMMED_CHARACTERS
        return is_cut or sum(map(room_for, visit.links)) > self.skim_to

    async def open(self, url: str) -> Site:
        """Read the start, wherever its own redirects lead. It raises if that fails."""
        if not self.memory:  # A site that has not changed needs no worker.
            workers().warm_up()
        known: dict[str, Robots] = {}
        first = address_of(url)
        for _ in range(_MOST_MOVES):
            if first is None or (address := address_of(url)) is None:
                raise InvalidRequestError("This URL is not the address of a web page. Use another source.")
            self._check_filters(address.url)
            if address.origin not in known:
                known[address.origin] = await self._robots(address.origin)
            robots = known[address.origin]
            visit, body = await self._read(address, robots, partial(self._vet_start, address, robots), _START)
            has_moved = visit.address.key != first.key
            if visit.is_a_sign_in or (has_moved and is_a_way_in(visit.address, first)):
                raise InvalidRequestError(SIGN_IN)
            if has_moved and visit.is_temporary and _is_a_dead_end(visit, first):
                raise InvalidRequestError("The start redirects for now to a notice, as it does in an outage.")
            if not (url := visit.refresh):
                return await in_real_thread(partial(self._site, robots, visit, body))
        raise InvalidRequestError("The site's start redirects too many times. Use another source.")

    async def date_of(self, site: Site) -> str:
        """The start's Last-Modified, if the site gives that without the page."""
        start = site.start.address
        downloader = self._downloader(partial(self._vet_start, start, site.robots), site.robots)
        with suppress(InvalidRequestError):
            async with downloader.download(start.url, _HEAD) as download:
                return download.validators[1]
        return ""

    def _site(self, robots: Robots, start: Visit, body: bytes) -> Site:
        origin, is_listed = start.address.origin, is_a_list(start.address.path, body)
        links = (one for url, _ in start.links if (one := address_of(url)) and not is_an_asset(one))
        around = Scope.around(start.address, links, is_whole=self.takes_the_whole_manual)
        scope = Scope(origin, "/") if is_listed else around
        if start.obstacle and docsify.SIGN in body:
            scope = Scope.around(start.address, ())
            start = start._replace(links=docsify.first_links(scope))
        return Site(scope, robots, start, body, is_listed)

    async def visit(self, site: Site, address: Address, may_follow: Callable[[Address], bool]) -> Visit:
        """One page. A redirect to another is followed if that is in the site and `may_follow` agrees."""

        def vet(url: str) -> None:
            target = address_of(url)
            is_the_same = target is not None and target.key == address.key
            if not (target and site.scope.holds(target) and (is_the_same or may_follow(target))):
                raise OutOfBoundsError(url)

        if self.cache and (page := await self.cache.recall(address.url)):
            try:
                vet(page.url)
            except OutOfBoundsError:
                return Visit(address, Page(url=address.url), [], page.url)
            visit = Visit(address_of(page.url) or address, page, await self._links_of(page))
        else:
            visit = await self._read_by_habit(site, address, vet)
            is_plain = not (visit.refresh or visit.obstacle) and visit.language in ("", site.start.language)
            if self.cache and is_plain:
                await self.cache.keep(address.url, visit.page)
        if site.start.obstacle and docsify.SIGN in site.start_html:
            return visit._replace(links=docsify.files_of(visit.links, site.scope))
        return visit

    async def _read_by_habit(self, site: Site, address: Address, vet: Callable[[str], None]) -> Visit:
        """Asking at once for the spelling that worked last time, or with the last slash, saves a redirect."""
        is_bare = not (address.url.endswith("/") or "?" in address.url or _FILE_NAME.search(address.path))
        slashed = f"{address.url}/"
        habit = slashed if is_bare and site.missed_slashes >= _SLASHES_MISSED else ""
        likely = address_of((self.memory and self.memory.spelling_of(address)) or habit)
        if likely and likely != address and site.robots.allows(likely.url):
            try:
                return (await self._read(likely, site.robots, vet))[0]
            except InvalidRequestError as error:
                if not is_absent(error):
                    raise
        visit, _ = await self._read(address, site.robots, vet)
        if is_bare and not visit.refresh:
            site.missed_slashes += (visit.address.url == slashed) - (visit.address == address)
        return visit

    async def download(self, site: Site, url: str, wanted: Wanted, read: Reader) -> Outcome:
        """What `read` finds in a file from anywhere on the site's host."""

        def vet(hop: str) -> None:
            target = address_of(hop)
            if not (target and target.origin == site.scope.origin and site.robots.allows(target.url)):
                raise OutOfBoundsError(hop)
            if self.fetcher.is_signed_in(target.origin) and signs_out(target, ""):
                raise OutOfBoundsError(hop)

        async with self._downloader(vet, site.robots).download(url, wanted) as download:
            if self.memory and len(download.body) <= _SMALL_LIST:  # An unchanged site then needs no worker.
                return await in_real_thread(partial(read, download.body))
            return await download.in_a_worker(read)

    async def _robots(self, origin: str) -> Robots:
        """A file that is missing allows everything, and one that fails forbids everything."""
        robots = Robots("", self.fetcher.user_agent or f"kimisearch/{__version__}")
        try:
            downloader = self._downloader(self._check_filters, robots)
            async with downloader.download(f"{origin}/robots.txt", _ROBOTS) as download:
                text = download.body.decode("utf-8-sig", errors="replace")
        except InvalidRequestError as error:
            if is_absent(error) or not self.obeys_robots:
                return robots
            if error.status_code is None:
                raise
            advice = f"The site's robots.txt failed with HTTP {error.status_code}, which forbids a crawl."
            raise reworded(error, f"{advice} Try again later, or fetch single pages.") from None
        robots = await in_real_thread(partial(Robots, text, robots.user_agent, is_obeyed=self.obeys_robots))
        if robots.crawl_delay > _LONGEST_DELAY:
            raise InvalidRequestError(f"{robots.time_for(100)} Fetch single pages instead.")
        return robots

    def _check_filters(self, url: str) -> None:
        if not self.allows(url):
            raise InvalidRequestError(OUTSIDE_THE_SITES)

    def _vet_start(self, start: Address, robots: Robots, url: str) -> None:
        target = address_of(url)
        if target is None or target.origin != start.origin:
            raise OutOfBoundsError(url)  # That site's robots.txt must be read first.
        if not robots.allows(target.url):
            raise InvalidRequestError(
                "The site's robots.txt forbids a crawl from here. Fetch single pages instead."
            )

    async def _read(
        self, address: Address, robots: Robots, vet: Callable[[str], None], wanted: Wanted = PAGE
    ) -> tuple[Visit, bytes]:
        downloader = self._downloader(vet, robots)
        if self.memory:
            downloader.validators_of = partial(self.memory.validators, is_the_start=wanted is _START)
        try:
            async with downloader.download(address.url, wanted) as download:
                landed = address_of(str(download.url)) or address
                visit, body = await self._visit_of(download, landed, is_the_start=wanted is _START)
        except OutOfBoundsError as moved:
            visit, body = Visit(address, Page(url=address.url), [], str(moved)), b""
        except InvalidRequestError as error:
            if downloader.has_moved_for_now and error.status_code in GONE:
                raise ErrorPageError(str(error)) from None
            raise
        return visit._replace(is_temporary=downloader.has_moved_for_now), body

    async def _visit_of(self, download: Download, landed: Address, is_the_start: bool) -> tuple[Visit, bytes]:
        if self.memory and download.is_unchanged:
            return await in_real_thread(partial(self.memory.recall, landed.key))
        body = download.body[:_START_KEPT]
        if is_the_start and is_a_list(landed.path, body):
            return Visit(landed, Page(url=landed.url, html_links=[(landed.url, "")]), []), body
        extraction = await extract(download, only_links=self.wants_only_links(landed), skim_to=self.skim_to)
        self.redirects += bool(extraction.refresh)
        nofollow = list(extraction.nofollow) if self.fetcher.is_signed_in(landed.origin) else []
        if nofollow and extraction.links:
            extraction.links = [link for link in extraction.links if link[0] not in extraction.nofollow]
        page = await in_real_thread(partial(page_from, extraction, landed.url))
        links = await self._links_of(page)
        language = found[1].decode().lower().replace("_", "-") if (found := _LANGUAGE.search(body)) else ""
        visit = Visit(landed, page, links, extraction.refresh, extraction.obstacle, language, nofollow)
        if self.memory:
            start_html = body if is_the_start else b""
            await in_real_thread(partial(self.memory.keep, visit, start_html, download.validators))
        return visit, body

    async def _links_of(self, page: Page) -> list[tuple[str, str]]:
        if page.html_links is not None:
            return page.html_links
        read = partial(links_of_markdown, url=page.url, room=self.skim_to or MAX_ADDRESSES)
        async with (clock := Clock(patient=True)).running():
            found = await workers().run(read, page.markdown.encode(), host_key(web_address(page.url)), clock)
        return list(found["links"])

    def _downloader(self, vet: Callable[[str], None], robots: Robots) -> Downloader:
        hops = count()

        def vet_and_count(url: str) -> None:
            self.redirects += next(hops) > 0
            vet(url)
            if self._is_out_of_requests:
                raise OutOfRequestsError("The crawl has made all the requests that it may.")
            self.requests += 1

        is_patient = self.ends_at == math.inf
        clock = Clock(patient=True) if is_patient else Clock(max(self.ends_at - time.monotonic(), 0))
        return Downloader(self.fetcher, clock, vet_and_count, robots.crawl_delay)


def _is_a_dead_end(visit: Visit, asked: Address) -> bool:
    ways_back = (asked.key, visit.address.key, asked.origin)
    links = filter(None, (address_of(url) for url, _ in visit.links))
    leads_on = any(one.origin == visit.address.origin and one.key not in ways_back for one in links)
    return may_stand_in(visit) and not (leads_on or visit.refresh or visit.obstacle)


def is_absent(error: InvalidRequestError) -> bool:
    """Whether the site has no such file for us, as opposed to failing."""
    status = error.status_code
    return isinstance(error, OutOfBoundsError | ErrorPageError) or (
        status is not None and status < 500 and status != _TOO_MANY
    )
