"""Which of the links that a crawl meets it may follow. Each of the others gets its reason in the ledger."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kimisearch._crawler.editions import Editions
from kimisearch._crawler.frontier import Lead
from kimisearch._crawler.ledger import Fate, Ledger
from kimisearch._crawler.scope import Address, address_of
from kimisearch._crawler.triage import is_an_asset, may_be_a_source, may_be_generated, signs_out
from kimisearch._crawler.visitor import Visitor
from kimisearch._crawler.visits import Site

_FOLLOWED = (Fate.WAITING, Fate.ASKED, Fate.LOADED, Fate.FAILED, Fate.DEAD)
_NUMBER_OR_QUERY = re.compile(r"\d++|(?<=\?).++")
_LONGEST_UNLISTED_SERIES = 30
_MAY_SIGN_OUT = "a page that may sign out was skipped. To read it too, include its path and /* for the rest"


class Admission:
    def __init__(self, site: Site, ledger: Ledger, visitor: Visitor) -> None:
        self._allows, self._is_signed_in = visitor.allows, visitor.fetcher.is_signed_in(site.scope.origin)
        self._site, self._scope, self._ledger = site, site.scope, ledger
        self.editions = Editions(site, ledger)
        self._listed_shapes: set[str] = set()
        self._series: Counter[str] = Counter()

    def leads(self, links: Iterable[tuple[str, str]], source: Address | None) -> Iterator[Lead]:
        """`source` is the page that has these links, or None for the site's own list of its pages."""
        for url, text in links:
            if (address := address_of(url)) is None or address.origin != self._scope.origin:
                continue
            fate = self._ledger.fates.get(address.key)
            if source is None and fate in (None, *_FOLLOWED):
                self._listed_shapes.add(_shape(address))
            if is_new := fate in (None, Fate.NOFOLLOW) or (fate is Fate.ENDLESS and source is None):
                fate = self._first_fate(address, text, source)
                if not self._ledger.add(address, fate, text):
                    continue
            elif address.url != self._ledger.urls[address.key]:
                self._ledger.respell(address)
                is_new = fate is Fate.DEAD  # Another spelling may work.
            if fate in _FOLLOWED and self._admits(lead := Lead(address, text, is_new)):
                yield lead

    def release(self) -> Iterator[Lead]:
        """The leads into folders that may be other editions, less those that are."""
        return filter(self._admits, self.editions.release())

    def pass_over(self, nofollow: Iterable[str]) -> None:
        for address in filter(None, map(address_of, nofollow)):
            if address.origin == self._scope.origin and address.key not in self._ledger.fates:
                self._ledger.add(address, Fate.NOFOLLOW)

    def may_follow(self, redirect: Address) -> bool:
        fate = self._ledger.fates.get(redirect.key) or self._first_fate(redirect, "", None)
        return fate is Fate.WAITING and self._site.robots.allows(redirect.url)

    def _admits(self, lead: Lead) -> bool:
        if self.editions.holds_back(lead):
            return False
        address, fate = lead.address, self.editions.fate_of(lead.address)
        if lead.is_new and not fate and not self._site.robots.allows(address.url):
            fate = Fate.FORBIDDEN if self._scope.wants(address) else Fate.NOT_INCLUDED
            fate = Fate.GENERATED if may_be_generated(address) else fate
        if fate and self._ledger.fates[address.key] is Fate.WAITING:
            self._ledger.settle(address, fate)
        return fate is None

    def _first_fate(self, address: Address, text: str, source: Address | None) -> Fate:
        if self._scope.excludes(address) or not self._allows(address.url):
            return Fate.EXCLUDED
        if not self._scope.holds(address) or (self._site.is_a_list and source):
            return Fate.OUTSIDE
        if is_an_asset(address):
            return Fate.ASSET
        if self._is_signed_in and signs_out(address, text) and address.path not in self._scope.include:
            if (source is None or address.path.endswith(".html")) and not may_be_a_source(address):
                self._ledger.gaps.add(_MAY_SIGN_OUT)
            return Fate.SIGNS_OUT
        return Fate.ENDLESS if source and self._is_endless(address, source) else Fate.WAITING

    def _is_endless(self, address: Address, source: Address) -> bool:
        """A calendar's pages only lead to more of their shape, and the sitemap has none of them."""
        if not self._listed_shapes or (shape := _shape(address)) in self._listed_shapes:
            return False
        if shape.rstrip("?") == _shape(source).rstrip("?"):
            self._series[shape] += 1
            return self._series[shape] > _LONGEST_UNLISTED_SERIES
        return False


def _shape(address: Address) -> str:
    return _NUMBER_OR_QUERY.sub("", address.key.removeprefix(address.origin))
