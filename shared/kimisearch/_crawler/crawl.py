"""One crawl: it follows links within a site in a given order, and gives each document once."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from kimisearch._crawler.admission import Admission
from kimisearch._crawler.frontier import Frontier, Lead
from kimisearch._crawler.ledger import OPEN, Fate, Ledger
from kimisearch._crawler.questions.scoring import BestFirst
from kimisearch._crawler.scope import Address, address_of
from kimisearch._crawler.stand_ins import StandIns, may_stand_in
from kimisearch._crawler.triage import fingerprint, is_generated, may_be_generated, pages_of_source, triage
from kimisearch._crawler.visitor import GONE, ErrorPageError, OutOfRequestsError, Visitor
from kimisearch._crawler.visits import Site, Visit
from kimisearch._exceptions import InvalidRequestError, UnreadablePageError
from kimisearch._http.loop import in_background, in_real_thread
from kimisearch._models import Page

_MOST_COPIES_IN_A_ROW = 8  # With more, and no new document between them, their links wait for one.
_LOOK_AHEAD = 8  # Visits for which a short page waits, since it may turn out to stand in for many.
_MOST_DOWNLOADS = 16
_READ_AHEAD = 16 * 2**20  # Characters of the pages that wait for the reader.
_SLOW_AFTER = 2.0  # Seconds.
_GRACE = 2.0  # Seconds after the deadline in which links are still taken up.
_LEAST_FRUITLESS = 500  # Visits that may give no document, or twice the limit if that is more.
_SHARE_BEFORE_EDITIONS = 4  # Folders that may be other editions wait for a quarter of the limit.
_HAS_A_PAGE = (Fate.ASKED, Fate.LOADED, Fate.FAILED)
_MAY_BE_A_NOTICE = (None, Fate.NO_TEXT, Fate.NEEDS_JAVASCRIPT, Fate.MOVED_FOR_NOW)

Order = Frontier | BestFirst
"""Its `offer` runs in a thread and does the slow work, since its `take` runs on the loop."""


class _Ready(NamedTuple):
    visit: Visit
    due: int
    """The count of visits at which it may be given."""


class Crawl:
    def __init__(
        self, site: Site, visitor: Visitor, order: Order, ledger: Ledger, limit: int, at_once: int
    ) -> None:
        """`limit` is the most documents. No more pages are asked for than could still be given."""
        self.site, self.visitor, self.ledger, self.limit = site, visitor, ledger, limit
        self.count = 0
        self._order, self._at_once = order, at_once
        self._admission, self._stand_ins = Admission(site, ledger, visitor), StandIns(site)
        self._fingerprints: set[bytes] = set()
        self._hops: dict[str, list[Address]] = {}  # The redirects of each key that was asked for.
        self._have_a_twin: set[str] = set()
        self._under_way: deque[tuple[Address, asyncio.Task[Visit]]] = deque()
        self._ready: deque[_Ready] = deque()
        self._leads_of_copies: list[Lead] = []
        self._visits = self._copies_in_a_row = self._characters_ahead = 0
        self._downloads, self._has_moved_on = asyncio.Semaphore(_MOST_DOWNLOADS), asyncio.Event()
        self._stops_at = visitor.ends_at + _GRACE

    async def begin(self) -> None:
        """Take up the start, whose links come before those of any list."""
        await in_real_thread(partial(self._take_up, self.site.start.address, self.site.start))

    async def offer(self, links: Iterable[tuple[str, str]]) -> None:
        """Hand the order the pages that the site lists. Not while `next` is under way."""
        leads = self._admission.leads(self._in_time(links), None)
        await in_real_thread(partial(self._order.offer, leads, None))

    async def next(self) -> Page | None:
        """The next document. Pages are taken up in the order they were asked for, so runs are alike."""
        while True:
            await self.ask_ahead()
            if self._ready and (self._ready[0].due <= self._visits or not self._under_way):
                visit = self._ready.popleft().visit
                if self.ledger.fates[visit.address.key] is Fate.LOADED:
                    return visit.page
            elif self._under_way:
                await self._take_up_the_next()
            else:
                return None

    async def ask_ahead(self) -> None:
        self._start_visits()
        while self._admission.editions.held_back and (
            not self._under_way or self.count * _SHARE_BEFORE_EDITIONS >= self.limit
        ):
            await self.release()
            self._start_visits()

    async def release(self) -> None:
        """Judge the folders that may be other editions, by what is known so far."""
        await in_real_thread(lambda: self._order.offer(self._admission.release(), None))

    def raise_if_the_start_failed(self) -> None:
        """It is for a crawl that has ended with no document."""
        start = self.site.start
        if error := self.ledger.failures.get(start.address.url):
            raise error
        if start.obstacle:
            raise InvalidRequestError(start.obstacle)

    def has_more(self, listed: Iterable[str] = ()) -> bool:
        """Whether a page that was not reached may be a document, beside those that are listed. It blocks."""
        keys = {address.key for address in map(address_of, listed) if address}
        unread = map(address_of, self.ledger.having(*OPEN))
        return not all(one and (one.key in keys or may_be_generated(one)) for one in unread)

    def close(self) -> None:
        self._stops_at = -math.inf
        for _, task in self._under_way:
            task.cancel()

    def _start_visits(self) -> None:
        if self._visits - self.count >= max(_LEAST_FRUITLESS, 2 * self.limit):
            return
        while len(self._under_way) < min(self._at_once, self.limit - self.count):
            if self.visitor.is_spent or (address := self._order.take()) is None:
                return
            fate = self.ledger.fates[address.key]
            if fate is Fate.DEAD:
                self._try_another_spelling(address)
            elif fate is Fate.WAITING and (reason := self._needs_no_visit(address)):
                self.ledger.settle(address, reason)
            elif fate is Fate.WAITING:
                self._ask(address)

    def _needs_no_visit(self, address: Address) -> Fate | None:
        twins = map(self.ledger.fates.get, pages_of_source(address))
        if address.key in self._have_a_twin or any(fate in _HAS_A_PAGE for fate in twins):
            return Fate.COPY
        return self._admission.editions.fate_of(address)

    def _ask(self, address: Address) -> None:
        self.ledger.settle(address, Fate.ASKED)
        self._under_way.append((address, in_background(self._visit(address))))

    def _try_another_spelling(self, address: Address) -> None:
        other = address_of(self.ledger.next_spelling(address.key) or "")
        if other and self.site.robots.allows(other.url):
            self._ask(other)

    async def _visit(self, address: Address) -> Visit:
        async with self._downloads:
            while self._characters_ahead > _READ_AHEAD and address != self._under_way[0][0]:
                self._has_moved_on.clear()
                await self._has_moved_on.wait()
            visit = await self.visitor.visit(self.site, address, partial(self._claim, address))
        self._characters_ahead += len(visit.page.markdown)
        return visit

    def _claim(self, asked: Address, address: Address) -> bool:
        """Whether a redirect may go on to this page, which then counts as asked for."""
        if is_open := self._admission.may_follow(address):
            self.ledger.settle(address, Fate.ASKED)
            self._hops.setdefault(asked.key, []).append(address)
        return is_open

    async def _take_up_the_next(self) -> None:
        address, task = self._under_way[0]
        if self.visitor.ends_at < math.inf and not (await asyncio.wait([task], timeout=_SLOW_AFTER))[0]:
            self._under_way.rotate(-1)  # With a deadline, a page that hangs must not hold up the others.
            return
        try:
            visit = await asyncio.shield(task)
            self._characters_ahead -= len(visit.page.markdown)
            await in_real_thread(partial(self._take_up, address, visit))
        except InvalidRequestError as error:
            self._note_failure(address, error)
        self._under_way.popleft()
        self._has_moved_on.set()

    def _take_up(self, asked: Address, visit: Visit) -> None:
        """Settle what became of a visit, and follow its links. It runs in a thread."""
        self._visits += 1
        address, ledger = visit.address, self.ledger
        failed = self._settle_redirects(asked, visit)
        fate = self._reason_to_skip(asked, visit, failed.get(asked))
        if fate in _MAY_BE_A_NOTICE and not visit.refresh:
            failed |= self._stand_ins.same_text(visit)
        leads = list(self._admission.leads(self._in_time(chain([(visit.refresh, "")], visit.links)), address))
        self._admission.pass_over(visit.nofollow)
        fate = self._admission.editions.judge(address, visit.language) or fate
        ledger.settle(address, fate := fate or self._fate_of_a_document(visit))
        self._follow(leads, visit.page, fate)
        for one, error in failed.items():
            self.count -= ledger.fates[one.key] is Fate.LOADED
            ledger.settle(one, error)
        if self.visitor.has_skipped_links(visit):
            ledger.gaps.add("a page has more links than can be kept")

    def _settle_redirects(self, asked: Address, visit: Visit) -> dict[Address, InvalidRequestError]:
        """Return the addresses that turn out to be failures, since too many lead to this target."""
        for hop in self._hops.pop(asked.key, ()):
            self.ledger.settle(hop, _moved(visit))
        self.ledger.settle(visit.address, Fate.ASKED)
        if asked.key == visit.address.key and not visit.refresh:
            return {}
        self.ledger.settle(asked, _moved(visit))
        failed = self._stand_ins.same_target(asked, visit.refresh or visit.address.url, visit)
        target = address_of(visit.refresh) if visit.is_temporary and not failed else None
        if target and target.origin == self.site.scope.origin and not self.site.scope.holds(target):
            self.ledger.gaps.add("a page redirects for now to one outside the manual")
        return failed

    def _reason_to_skip(
        self, asked: Address, visit: Visit, failure: InvalidRequestError | None
    ) -> Fate | InvalidRequestError | None:
        if visit.is_a_sign_in and asked.key != visit.address.key:
            return Fate.SIGN_IN
        if failure and may_stand_in(visit):  # The redirect stands in for a page, and so does its target.
            return failure
        if visit.refresh:
            return _moved(visit)
        return triage(visit.address, visit.page, visit.obstacle, self.site.scope.folder)

    def _fate_of_a_document(self, visit: Visit) -> Fate:
        address, scope = visit.address, self.site.scope
        if scope.excludes(address):
            return Fate.EXCLUDED
        if not scope.wants(address):
            return Fate.NOT_INCLUDED
        if (mark := fingerprint(visit.page)) in self._fingerprints:
            return Fate.COPY
        self._fingerprints.add(mark)
        self._have_a_twin.update(pages_of_source(address))
        self.count += 1
        is_doubtful = may_stand_in(visit) and not (visit is self.site.start and visit.links)
        self._ready.append(_Ready(visit, self._visits + _LOOK_AHEAD * is_doubtful))
        return Fate.LOADED

    def _follow(self, leads: list[Lead], page: Page, fate: object) -> None:
        """Copies that only lead to more copies are a trap. Those of an archive lead to documents too."""
        if fate is Fate.LOADED:
            leads, self._leads_of_copies, self._copies_in_a_row = [*leads, *self._leads_of_copies], [], 0
        elif fate is Fate.COPY and any(lead.is_new for lead in leads):
            self._copies_in_a_row += 1
            if self._copies_in_a_row > _MOST_COPIES_IN_A_ROW:
                self._leads_of_copies += [lead for lead in leads if lead.is_new]
                return
        self._order.offer(leads, page)

    def _in_time(self, links: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        for link in links:
            if time.monotonic() > self._stops_at:
                self.ledger.gaps.add("time ran out")
                return
            yield link

    def _note_failure(self, address: Address, error: InvalidRequestError) -> None:
        self._visits += 1
        fate: Fate | InvalidRequestError = error
        if isinstance(error, OutOfRequestsError):
            fate = Fate.WAITING
        elif error.status_code in GONE:
            fate = Fate.DEAD
        elif isinstance(error, ErrorPageError):
            fate = Fate.ERROR_PAGE
        elif isinstance(error, UnreadablePageError):
            fate = Fate.ASSET
        elif is_generated(address):
            fate = Fate.GENERATED
        for one in (address, *self._hops.pop(address.key, ())):
            self.ledger.settle(one, fate)
        if fate is Fate.DEAD:
            self._try_another_spelling(address)


def _moved(visit: Visit) -> Fate:
    return Fate.MOVED_FOR_NOW if visit.is_temporary else Fate.MOVED
