"""The addresses that a crawl has yet to visit."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from kimisearch._crawler.scope import Address, Scope, address_of
from kimisearch._crawler.triage import may_be_a_source, may_be_generated
from kimisearch._models import Page

_WANTED, _ON_THE_WAY, _SOURCE, _GENERATED = _RANKS = range(4)


class Lead(NamedTuple):
    """An address that the crawl may visit, and what the link to it says."""

    address: Address
    text: str
    is_new: bool
    """Whether it is offered for the first time."""


class Frontier:
    """Breadth first, with the pages that are wanted before those that may only lead to some."""

    def __init__(self, scope: Scope, most_names: int = 0) -> None:
        self._scope, self._most_names = scope, most_names
        self.names: dict[str, str] = {}
        """By its key, the first name that a link gives each page."""
        # A queue for each rank. A URL takes a quarter of the memory of its `Address`.
        self._waiting: list[deque[str]] = [deque() for _ in _RANKS]

    def offer(self, leads: Iterable[Lead], source: Page | None) -> None:
        for address, text, is_new in leads:
            if text and len(self.names) < self._most_names:
                self.names.setdefault(address.key, text)
            if is_new:
                self._waiting[self._rank(address)].append(address.url)

    def take(self) -> Address | None:
        return next((address_of(queue.popleft()) for queue in self._waiting if queue), None)

    def _rank(self, address: Address) -> int:
        if may_be_generated(address):
            return _GENERATED
        if may_be_a_source(address):
            return _SOURCE
        return _WANTED if self._scope.wants(address) else _ON_THE_WAY
