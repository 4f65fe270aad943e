"""One crawl: it follows links within a site in a given order, and gives each document once."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain

from kimisearch._crawler.frontier import Lead, Order
from kimisearch._crawler.scope import Address, address_of
from kimisearch._crawler.triage import (
    fingerprint,
    is_a_document,
    is_an_asset,
    may_be_generated,
    pages_of_source,
)
from kimisearch._crawler.visitor import OutOfBoundsError, OutOfRequestsError, Site, Visit, Visitor
from kimisearch._exceptions import InvalidRequestError, KimiSearchError, UnreadablePageError, reworded
from kimisearch._http.loop import in_background, in_real_thread
from kimisearch._models import Page

_GONE = (404, 410)
_MOST_DUPLICATES_IN_A_ROW = 3  # Copies and stubs that lead to one another. A longer run is a trap.
_SLOW_AFTER = 2.0  # Seconds.
_GRACE = 2.0  # Seconds after the deadline in which links are still taken up.
_VERDICTS_KEPT = 4096
_LEAST_FRUITLESS = 500  # Visits that may give no document, or twice the limit if that is more.


@dataclass
class Crawl:
    site: Site
    visitor: Visitor
    order: Order
    limit: int
    """The most documents. No more pages are asked for than could still be given."""
    at_once: int
    is_wanted: Callable[[Address], bool] = lambda address: True
    """A page that is not wanted is read only for its links."""
    is_excluded: Callable[[Address], bool] = lambda address: False

    count: int = field(default=0, init=False)
    failures: dict[str, KimiSearchError] = field(default_factory=dict, init=False)
    """The pages that exist and could not be read. A dead link is none."""
    forbidden: set[str] = field(default_factory=set, init=False)
    """The wanted pages that robots.txt keeps from us."""
    dead_ends: set[str] = field(default_factory=set, init=False)
    """The keys of the addresses that were visited and are no document."""
    has_dropped_links: bool = field(default=False, init=False)
    """Whether there were links for which it had no time or no room."""

    def __post_init__(self) -> None:
        self._visited = {self.site.start.address.key}
        self._fingerprints: set[bytes] = set()
        self._duplicates_before: dict[str, int] = {}
        self._may_visit = lru_cache(_VERDICTS_KEPT)(self._is_open)
        self._under_way: deque[tuple[Address, asyncio.Task[Visit]]] = deque()
        self._slow: set[asyncio.Task[Visit]] = set()
        self._is_cut_short = False
        self._stops_at = self.visitor.ends_at + _GRACE
        self._start: Visit | None = self.site.start

    async def next(self) -> Page | None:
        """The next document. Pages are taken up in the order they were asked for, so runs are alike."""
        if start := self._start:
            self._start = None
            if page := await in_real_thread(partial(self._take_up, start.address, start)):
                self._ask_ahead()
                return page
        self._ask_ahead()
        while self._under_way:
            if self.visitor.ends_at < math.inf:
                await self._pass_slow_pages()
            address, task = self._under_way[0]
            page = None
            try:
                page = await in_real_thread(partial(self._take_up, address, await asyncio.shield(task)))
            except InvalidRequestError as error:
                self._note_failure(address, error)
            self._under_way.popleft()
            self._ask_ahead()
            if page:
                return page
        return None

    async def offer(self, links: Iterable[tuple[str, str]]) -> None:
        """Hand the order those links that the crawl may follow. Not while `next` is under way."""
        await in_real_thread(partial(self.order.offer, self._leads(links), None))

    async def has_more(self) -> bool:
        """Whether documents may be left. It uses up the order, so it is for when the crawl has ended."""
        if not self._is_cut_short:
            self._is_cut_short = not await in_real_thread(
                lambda: all(map(may_be_generated, iter(self._take, None)))
            )
        return self._is_cut_short or self.has_dropped_links or bool(self._under_way)

    def close(self) -> None:
        self._stops_at = -math.inf
        for _, task in self._under_way:
            task.cancel()

    def _leads(self, links: Iterable[tuple[str, str]], duplicates: int = 0) -> Iterator[Lead]:
        for url, text in links:
            if time.monotonic() > self._stops_at:
                self.has_dropped_links = True
                return
            if (address := address_of(url)) and self.site.scope.holds(address) and self._may_visit(address):
                if duplicates:
                    self._duplicates_before.setdefault(address.key, duplicates)
                yield Lead(address, text)

    async def _pass_slow_pages(self) -> None:
        """With a deadline, a page that hangs must not keep the crawl from those behind it."""
        tasks = [task for _, task in self._under_way]
        if tasks[0] not in self._slow and not (await asyncio.wait(tasks[:1], timeout=_SLOW_AFTER))[0]:
            self._slow.add(tasks[0])
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        self._under_way.rotate(-next(i for i, task in enumerate(tasks) if task.done()))

    def _is_open(self, address: Address) -> bool:
        if is_an_asset(address) or self.is_excluded(address):
            return False
        is_allowed = self.site.robots.allows(address.url)
        if not is_allowed and self.is_wanted(address) and not may_be_generated(address):
            self.forbidden.add(address.url)
        return is_allowed

    def _take(self) -> Address | None:
        while address := self.order.take():
            if address.key not in self._visited and self._visited.isdisjoint(pages_of_source(address)):
                self._visited.update([address.key, *pages_of_source(address)])
                return address
        return None

    def _ask_ahead(self) -> None:
        if len(self.dead_ends) >= max(_LEAST_FRUITLESS, 2 * self.limit):
            return
        while len(self._under_way) < min(self.at_once, self.limit - self.count):
            if self.visitor.is_spent or (address := self._take()) is None:
                return
            task = in_background(self.visitor.visit(self.site, address, self._claim))
            self._under_way.append((address, task))

    def _claim(self, address: Address) -> bool:
        """Whether a redirect may go on to this page, which then counts as visited."""
        if address.key in self._visited or not self._may_visit(address):
            return False
        self._visited.add(address.key)
        return True

    def _take_up(self, asked: Address, visit: Visit) -> Page | None:
        """Follow a visit's links, and return its page if that is a new document. It runs in a thread."""
        address, page = visit.address, visit.page
        is_new = not (visit.refresh or visit.obstacle) and is_a_document(address, page)
        is_wanted = self.is_wanted(address) and not self.is_excluded(address)
        if is_new:
            mark = fingerprint(page)
            is_new = mark not in self._fingerprints
            if is_wanted:
                self._fingerprints.add(mark)
        duplicates = 0
        if not (is_new or may_be_generated(address)):
            duplicates = self._duplicates_before.pop(asked.key, 0) + 1
        if duplicates <= _MOST_DUPLICATES_IN_A_ROW:
            self.order.offer(self._leads(chain([(visit.refresh, "")], visit.links), duplicates), page)
        if self.visitor.has_skipped_links(visit):
            self.has_dropped_links = True
        if visit.obstacle and is_wanted and not may_be_generated(address):
            self.failures[address.url] = InvalidRequestError(visit.obstacle)
        if not (is_new and is_wanted) or asked.key != address.key:
            self.dead_ends.add(asked.key)
        if not (is_new and is_wanted):
            return None
        self.count += 1
        return page

    def _note_failure(self, address: Address, error: InvalidRequestError) -> None:
        if isinstance(error, OutOfRequestsError):
            self._is_cut_short = True
            return
        self.dead_ends.add(address.key)
        is_no_page = isinstance(error, OutOfBoundsError | UnreadablePageError) or error.status_code in _GONE
        if not (is_no_page or may_be_generated(address)):
            # A copy has none of the frames, which hold the page's body.
            self.failures[address.url] = reworded(error, str(error))
