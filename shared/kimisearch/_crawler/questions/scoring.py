"""Which of a site's links is likeliest to lead to the answer."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import PurePosixPath

from kimisearch._crawler.frontier import Lead
from kimisearch._crawler.questions.fulltext import FullText
from kimisearch._crawler.scope import Address, address_of
from kimisearch._crawler.triage import is_generated, may_be_generated
from kimisearch._document.blocks import CODE, Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import unlinked
from kimisearch._models import Page

# What each kind of evidence is worth, beside 1 for the best that one link and its surroundings say.
_FOR_THE_INDEX = 4.0
_FOR_NEARNESS = 0.2  # For a page in the start's folder.
_FOR_RELEASE_NOTES = 0.6  # A factor, since they name everything and explain little.

_MOST_CONTENTS = 2  # The first may only be an index's list of letters.
_MOST_CANDIDATES = 20_000  # Each adds to the time of a full garbage collection.
_MOST_LINKS_A_PAGE = 10_000
_LONGEST_SOURCE = 2_000_000  # Characters of a page in which the text around links is read.
_REACH = 150  # Characters on either side of a link.
_CONTENTS_PATH = re.compile(
    r"""(?ix) [/_-] (?:(?:concept|keyword|option|function)s?[-_]index|bookindex|genindex(?:-all)?|index-all
        |ix01|toc|contents|site-?map|all-?pages) (?:\.html?|/)?\Z"""
)
_CONTENTS_LABEL = re.compile(
    r"(?i)\W*+(?:(?:table of )?contents|(?:general )?index|docs|索引|目[录錄次])\W*+"
)
_RELEASE_NOTES = re.compile(r"(?i)whats-?new|release|change(?:log|s)|relnotes|\bnews\b")


class BestFirst:
    """An order that goes by the site's search index, the text of links, and the text around them."""

    def __init__(self, query: str, start: Address, index_scores: Mapping[str, float]) -> None:
        self._folder, self._index_scores = start.path.rpartition("/")[0] + "/", index_scores
        self._candidates: dict[str, Lead] = {}
        self._mentions = FullText(query)
        self._indexed: set[tuple[str, str, str]] = set()  # Each page repeats the menu.
        self._taken = {start.key}
        self._queue: list[Address] = []
        self._contents: set[str] = set()

    def offer(self, leads: Iterable[Lead], source: Page | None) -> None:
        mentions = []
        for lead in islice(leads, _MOST_LINKS_A_PAGE if source else None):
            address, known = lead.address, self._candidates.get(lead.address.key)
            if self._is_wanted_for_its_contents(lead):
                self._contents.add(address.key)
                self._candidates[address.key] = lead
            elif known or (len(self._candidates) < _MOST_CANDIDATES and not is_generated(address)):
                self._candidates[address.key] = known if known and known.text else lead
                mentions.append((address.key, lead.text or address.path, PurePosixPath(address.path).stem))
        in_context = _links_in_context(source.markdown[:_LONGEST_SOURCE] if source else "")
        for url, text, around in islice(in_context, _MOST_LINKS_A_PAGE):
            if (target := address_of(url)) and target.key in self._candidates:
                mentions.append((target.key, text, around))
        self._mentions.add(one for one in dict.fromkeys(mentions) if one not in self._indexed)
        self._indexed.update(mentions)
        self._queue = [lead.address for lead, _ in self.ranked() if lead.address.key not in self._taken][::-1]

    def take(self) -> Address | None:
        if not self._queue:
            return None
        self._taken.add((best := self._queue.pop()).key)
        return best

    def ranked(self) -> list[tuple[Lead, bool]]:
        """Each page, taken or not, and whether it matches. Among equals, the first that was seen leads."""
        by_links, scored = self._mentions.pages(), []
        for key, lead in self._candidates.items():
            match = by_links.get(key, 0) + _FOR_THE_INDEX * self._index_scores.get(lead.address.url, 0)
            score = match + _FOR_NEARNESS * lead.address.path.startswith(self._folder)
            if key in self._contents:
                score = math.inf
            elif not match and may_be_generated(lead.address):
                score = -math.inf
            elif _RELEASE_NOTES.search(lead.address.path):
                score *= _FOR_RELEASE_NOTES
            scored.append((score, lead, match > 0))
        return [(lead, is_matched) for _, lead, is_matched in sorted(scored, key=lambda one: -one[0])]

    def _is_wanted_for_its_contents(self, lead: Lead) -> bool:
        """Without a search index, contents and index pages name the pages that the start does not."""
        if self._index_scores or len(self._contents) == _MOST_CONTENTS or lead.address.key in self._taken:
            return False
        return bool(_CONTENTS_PATH.search(lead.address.path) or _CONTENTS_LABEL.fullmatch(lead.text))


def _links_in_context(markdown: str) -> Iterator[tuple[str, str, str]]:
    """The address of each link, its text, and the text around it.

    That is its block with any definition and, for an indented one such as an index's subentry, its entry.
    """
    page, entry = Document(markdown), ""
    for i, block in enumerate(page.blocks):
        end = page.blocks[i : i + 2][-1].end if block.kind is Kind.TERM else block.end
        text, links = unlinked(page.text[block.start : end]) if block.kind not in CODE else ("", [])
        above = entry if block.margin.depth else ""
        if not block.margin.depth:
            entry = text[: links[0].end if links else None][:_REACH]
        for link in links:
            around = text[max(link.start - _REACH, 0) : link.end + _REACH]
            yield link.target, text[link.start : link.end][-_REACH:], f"{above} {around}"
