"""The addresses that a crawl has yet to visit."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from kimisearch._crawler.scope import Address, address_of
from kimisearch._crawler.triage import may_be_a_source, may_be_generated
from kimisearch._models import Page

MAX_ADDRESSES = 500_000
"""A site can name new addresses far faster than they are visited."""
_WANTED, _ON_THE_WAY, _SOURCE, _GENERATED = _RANKS = range(4)


class Lead(NamedTuple):
    """An address that the crawl may visit, and what the link to it says."""

    address: Address
    text: str


class Order(Protocol):
    """Which page a crawl visits next."""

    def offer(self, leads: Iterable[Lead], source: Page | None) -> None:
        """The links of one page, or the entries of a sitemap. Many will have been offered before.

        It runs in a thread, and does the slow work, since `take` runs on the loop.
        """

    def take(self) -> Address | None:
        """The next address, which is not given again."""


class Frontier:
    """Breadth first, with the pages that are wanted before those that may only lead to some."""

    def __init__(self, is_wanted: Callable[[Address], bool] = lambda address: True) -> None:
        self._is_wanted = is_wanted
        self._seen: set[str] = set()
        # A queue for each rank. A URL takes a quarter of the memory of its `Address`.
        self._waiting: list[deque[str]] = [deque() for _ in _RANKS]
        self.has_overflowed = False

    def offer(self, leads: Iterable[Lead], source: Page | None) -> None:
        for address, _ in leads:
            if address.key in self._seen:
                continue
            if len(self._seen) == MAX_ADDRESSES:
                self.has_overflowed = True
                return
            self._seen.add(address.key)
            self._waiting[self._rank(address)].append(address.url)

    def take(self) -> Address | None:
        return next((address_of(queue.popleft()) for queue in self._waiting if queue), None)

    def _rank(self, address: Address) -> int:
        if may_be_generated(address):
            return _GENERATED
        if may_be_a_source(address):
            return _SOURCE
        return _WANTED if self._is_wanted(address) else _ON_THE_WAY
