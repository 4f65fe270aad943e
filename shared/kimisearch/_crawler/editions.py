"""Telling a manual from its other versions and languages.

A folder's name, such as `next`, `2.1` or `fr`, only raises the question of another version or language. The
answer is whether its pages repeat the manual's paths, or state another language.
"""

import re
from collections.abc import Iterator

from kimisearch._crawler.frontier import Lead
from kimisearch._crawler.ledger import Fate, Ledger
from kimisearch._crawler.scope import LANGUAGE, Address, edition_folders
from kimisearch._crawler.visits import Site

_LANGUAGE_MARK = re.compile(rf"(?i)[/._=-](?:{LANGUAGE})(?![^/.&])")
_NUMBERED = re.compile(r"(?i).*(?:\d\.[\dx][^/]*+|/next)\Z")
_SURE = 3  # Twins that leave no doubt.
_SAMPLE = 200  # Addresses of a folder that are compared.


class Editions:
    """It holds back the leads into a doubtful folder until enough is known of the manual's own paths."""

    def __init__(self, site: Site, ledger: Ledger) -> None:
        self._site, self._ledger = site, ledger
        self._verdicts: dict[str, Fate | None] = dict.fromkeys(edition_folders(site.start.address))
        self._keys: dict[str, set[str]] = {}
        self.held_back: dict[str, list[Lead]] = {}
        self._released: set[str] = set()

    def fate_of(self, address: Address) -> Fate | None:
        """The reason to skip it, if its folder is known to be another edition."""
        fate = next(filter(None, map(self._verdicts.get, edition_folders(address))), None)
        return fate if fate and not self._is_named(address) else None

    def holds_back(self, lead: Lead) -> bool:
        if (folder := self._doubtful_folder(lead.address)) is None:
            return False
        if lead.is_new and len(keys := self._keys.setdefault(folder, set())) < _SAMPLE:
            keys.add(lead.address.key)
        if lead.is_new and folder not in self._released:
            self.held_back.setdefault(folder, []).append(lead)
        return folder not in self._released

    def release(self) -> Iterator[Lead]:
        """The leads that were held back. Most other editions are plain by now, and cost no request."""
        held, self.held_back = self.held_back, {}
        for folder in sorted(
            held, key=lambda folder: not folder.endswith(("/latest", "/stable", "/current"))
        ):
            self._released.add(folder)
            if self._repeats_the_manual(folder, _SURE):
                self._verdicts[folder] = _kind_of(folder)
            yield from held[folder]

    def judge(self, address: Address, language: str) -> Fate | None:
        """Like `fate_of`, for a page that was read and whose links were learnt. It settles its folder too."""
        if self._is_named(address):
            return None
        own = self._site.start.language
        # `en` and `en-US` are one, and `zh-CN` and `zh-TW` are two. A page may state none.
        is_foreign = not (language.startswith(own) or own.startswith(language))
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

    def _is_named(self, address: Address) -> bool:
        """What the user's list or `include` names is wanted in any edition."""
        return self._site.is_a_list or self._site.scope.names(address)

    def _doubtful_folder(self, address: Address) -> str | None:
        folder = next((folder for folder in edition_folders(address) if folder not in self._verdicts), None)
        return folder if folder and not (self._is_named(address) or self.fate_of(address)) else None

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


def _kind_of(folder: str) -> Fate:
    return Fate.OTHER_LANGUAGE if _LANGUAGE_MARK.match(folder, folder.rindex("/")) else Fate.OTHER_VERSION
