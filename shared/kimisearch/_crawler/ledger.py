"""What became of each address that a crawl has learnt of. All that it reports is read from here."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from kimisearch._crawler.scope import Address
from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._fetcher.worker import room_for
from kimisearch._text import in_pages

MAX_ADDRESSES = 500_000
"""A site can name new addresses far faster than they are visited. A long one counts as several."""
_SKIPPED_SHARE = 10  # Those that are skipped at first sight have a tenth as much room of their own.
_MOST_SPELLINGS = 3


class Fate(StrEnum):
    WAITING = "not reached"
    ASKED = "not answered in time"
    LOADED = "loaded"
    FAILED = "failed"

    # The others are reasons to skip.
    OUTSIDE = "outside the manual"
    OTHER_VERSION = "another version"
    OTHER_LANGUAGE = "another language"
    EXCLUDED = "excluded"
    NOT_INCLUDED = "not included"
    FORBIDDEN = "forbidden by robots.txt"
    NOFOLLOW = "marked nofollow"
    SIGNS_OUT = "a link that signs out"
    SIGN_IN = "the page to sign in"
    ENDLESS = "in an endless series"
    ASSET = "not a document"
    GENERATED = "an index, a search page or a source view"
    NO_TEXT = "only links"
    NEEDS_JAVASCRIPT = "needs JavaScript"
    COPY = "a copy of another page"
    MOVED = "a redirect"
    MOVED_FOR_NOW = "a temporary redirect"
    DEAD = "a dead link"
    ERROR_PAGE = "shows an error page"


OPEN = (Fate.WAITING, Fate.ASKED)


class Ledger:
    def __init__(self, room: int = MAX_ADDRESSES) -> None:
        self.failures: dict[str, KimiSearchError] = {}
        self.gaps: set[str] = set()
        """Why there may be pages whose addresses were never learnt."""
        self.fates: dict[str, Fate] = {}
        """By the key of the address."""
        self.urls: dict[str, str] = {}
        self._spellings: dict[str, dict[str, bool]] = {}  # A key's other URLs, and whether each was tried.
        self._room = {"waiting": room, "skipped": room // _SKIPPED_SHARE}

    def add(self, address: Address, fate: Fate, text: str = "") -> bool:
        """Whether there was room. Only a page that might have been loaded makes a gap if there was none."""
        kind = "waiting" if fate is Fate.WAITING else "skipped"
        self._room[kind] -= room_for((address.url, text))
        if has_room := self._room[kind] >= 0:
            self.settle(address, fate)
        elif fate is Fate.WAITING:
            self.gaps.add("the site names more addresses than can be kept")
        return has_room

    def settle(self, address: Address, fate: Fate | KimiSearchError) -> None:
        self.failures.pop(self.urls.get(address.key, ""), None)
        if isinstance(fate, KimiSearchError):
            # A copy has none of the frames, which hold the page's body.
            self.failures[address.url], fate = reworded(fate, str(fate)), Fate.FAILED
        self.urls[address.key], self.fates[address.key] = address.url, fate

    def respell(self, address: Address) -> None:
        """Note another URL of a page, such as /guide/ for /guide/index.html. Only one of them may work."""
        spellings = self._spellings.setdefault(address.key, {})
        if len(spellings) < _MOST_SPELLINGS:
            spellings.setdefault(address.url, False)

    def next_spelling(self, key: str) -> str | None:
        """For a page that seems dead, a URL that has not been tried."""
        spellings = self._spellings.get(key, {})
        spellings[self.urls[key]] = True
        return next((url for url, was_tried in spellings.items() if not was_tried), None)

    def having(self, *fates: Fate) -> Iterator[str]:
        return (self.urls[key] for key, fate in self.fates.copy().items() if fate in fates)

    @property
    def skipped(self) -> dict[str, str]:
        """The reason for each address that gave no document and is no failure."""
        others = (Fate.LOADED, Fate.FAILED)
        return {self.urls[key]: fate.value for key, fate in self.fates.copy().items() if fate not in others}

    def shortfall(self) -> list[str]:
        """Why pages that were reached or were ruled out may be missing."""
        counts = Counter(self.fates.values())
        reasons = {
            f"{in_pages(counts[Fate.FAILED])} could not be read": counts[Fate.FAILED],
            f"robots.txt forbids {in_pages(counts[Fate.FORBIDDEN])}": counts[Fate.FORBIDDEN],
            "a series of pages that the sitemap lacks seems endless, and was cut off": counts[Fate.ENDLESS],
        }
        return [*(reason for reason, count in reasons.items() if count), *sorted(self.gaps)]
