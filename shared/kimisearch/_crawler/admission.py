"""Which of the links that a crawl meets it may follow. Each of the others gets its reason in the ledger.

A folder's name, such as `next`, `2.1` or `fr`, only raises the question of another version or language. The
answer is whether its pages repeat the manual's paths, or state another language.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from kimisearch._crawler.frontier import Lead
from kimisearch._crawler.ledger import Fate, Ledger
from kimisearch._crawler.scope import LANGUAGE, Address, address_of, edition_folders
from kimisearch._crawler.triage import is_an_asset, may_be_generated, signs_out
from kimisearch._crawler.visits import Site

_LANGUAGE_MARK = re.compile(rf"(?i)[/._=-](?:{LANGUAGE})(?![^/.&])")
_NUMBERED = re.compile(r"(?i).*(?:\d\.[\dx][^/]*+|/next)\Z")
_SURE = 3  # Twins that leave no doubt.
_SAMPLE = 200  # Addresses of a folder that are compared.
_FOLLOWED = (Fate.WAITING, Fate.ASKED, Fate.LOADED, Fate.FAILED, Fate.DEAD)
_NUMBER_OR_QUERY = re.compile(r"\d++|(?<=\?).++")
_LONGEST_UNLISTED_SERIES = 30


class Editions:
    """It holds back the leads into a doubtful folder until enough is known of the manual's own paths."""

    def __init__(self, ledger: Ledger, start: Address, language: str) -> None:
        self._ledger, self._language = ledger, language
        self._verdicts: dict[str, Fate | None] = dict.fromkeys(edition_folders(start))
        self._keys: dict[str, set[str]] = {}
        self._held: dict[str, list[Lead]] = {}
        self._released: set[str] = set()

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def fate_of(self, address: Address) -> Fate | None:
        """The reason to skip it, if its folder is known to be another edition."""
        return next(filter(None, map(self._verdicts.get, edition_folders(address))), None)

    def holds_back(self, lead: Lead) -> bool:
        if (folder := self._doubtful_folder(lead.address)) is None:
            return False
        if lead.is_new and len(keys := self._keys.setdefault(folder, set())) < _SAMPLE:
            keys.add(lead.address.key)
        if lead.is_new and folder not in self._released:
            self._held.setdefault(folder, []).append(lead)
        return folder not in self._released

    def release(self) -> Iterator[Lead]:
        """The leads that were held back. Most other editions are plain by now, and cost no request."""
        held, self._held = self._held, {}
        for folder in sorted(
            held, key=lambda folder: not folder.endswith(("/latest", "/stable", "/current"))
        ):
            self._released.add(folder)
            if self._repeats_the_manual(folder, _SURE):
                self._verdicts[folder] = _kind_of(folder)
            yield from held[folder]

    def judge(self, address: Address, language: str) -> Fate | None:
        """Like `fate_of`, for a page that was read and whose links were learnt. It settles its folder too."""
        is_foreign = is_another_language(language, self._language)
        if folder := self._doubtful_folder(address):
            if is_foreign:
                self._verdicts[folder] = Fate.OTHER_LANGUAGE
            elif self._repeats_the_manual(folder, 1 if _NUMBERED.match(folder) else 2):
                self._verdicts[folder] = _kind_of(folder)
            else:
                self._verdicts[folder] = None
        if is_foreign and _LANGUAGE_MARK.search(address.url.removeprefix(address.origin)):  # Such as ?hl=fr
            return Fate.OTHER_LANGUAGE
        return self.fate_of(address)

    def _doubtful_folder(self, address: Address) -> str | None:
        if self.fate_of(address):
            return None
        return next((folder for folder in edition_folders(address) if folder not in self._verdicts), None)

    def _repeats_the_manual(self, folder: str, least: int) -> bool:
        """Whether its paths stand again without its name, or under the name of the manual's own edition."""
        parent, known = folder.rpartition("/")[0], self._ledger.fates
        paths = [key.removeprefix(folder) for key in self._keys.get(folder, ()) if key != folder]
        twins = sum(parent + path in known for path in paths)
        if twins >= least and (2 * twins >= len(paths) or twins > _SURE):
            return True
        if folder.rpartition("/")[2][1:].isdigit():  # An API's v1 and v2 are in one manual.
            return False
        own = [one for one, fate in self._verdicts.items() if not fate and one.rpartition("/")[0] == parent]
        twins = sum(any(one + path in known for one in own[:_SURE]) for path in paths)
        return twins >= _SURE and 2 * twins >= len(paths)


def is_another_language(language: str, own: str) -> bool:
    """`en` and `en-US` are one, and `zh-CN` and `zh-TW` are two. A page may state none."""
    return not (language.startswith(own) or own.startswith(language))


def _kind_of(folder: str) -> Fate:
    return Fate.OTHER_LANGUAGE if _LANGUAGE_MARK.match(folder, folder.rindex("/")) else Fate.OTHER_VERSION


class Admission:
    def __init__(self, site: Site, ledger: Ledger, allows: Callable[[str], bool]) -> None:
        self._allows = allows
        self._site, self._scope, self._ledger = site, site.scope, ledger
        self.editions = Editions(ledger, site.start.address, site.start.language)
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
        address, fate = lead.address, None
        if not self._scope.names(address) and not self._site.is_a_list:
            if self.editions.holds_back(lead):
                return False
            fate = self.editions.fate_of(address)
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
        if self._site.is_signed_in and signs_out(address, text) and address.path not in self._scope.include:
            if source is None or address.path.endswith(".html"):
                self._ledger.gaps.add("a page that may sign out was not read, since include does not name it")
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
