"""Which of a site's links is likeliest to lead to the answer."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from kimisearch._crawler.frontier import Lead
from kimisearch._crawler.scope import Address, address_of
from kimisearch._crawler.search_index import places_of
from kimisearch._crawler.triage import is_generated, may_be_generated
from kimisearch._document.blocks import CODE, Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import unlinked
from kimisearch._models import Page
from kimisearch._passages.terms import Query, query_words, word_count

# What each kind of evidence is worth, beside 1 for the best that one link and its surroundings say.
_FOR_THE_INDEX = 3.0
_FOR_ALL_LINKS = 0.5  # The terms of all the links to a page together.
_FOR_POPULARITY = 0.02  # Times the log of the links to it.
_FOR_POPULARITY_BESIDE_AN_INDEX = 0.1  # An index scores many pages nearly alike.
_AROUND = 0.45  # A term beside a link, against one in its text.
_WHOLE_WORD = 0.5  # A long word of the query in its very form, on top of its stem.
_LONGEST_STEM = 5
_WORDINESS = 0.02  # What each word of a link's text takes from its score.

_MOST_CONTENTS = 2  # The first may only be an index's list of letters.
_MOST_CANDIDATES = 20_000  # Each adds to the time of a full garbage collection.
_MOST_LINKS_A_PAGE = 10_000
_LONGEST_SOURCE = 2_000_000  # Characters of a page in which the text around links is read.
_REACH = 150  # Characters on either side of a link.
_CONTENTS_PATH = re.compile(
    r"(?i)[/_-](?:bookindex|genindex(?:-all)?|index-all|ix01|concept-index|toc|contents|site-?map|all-?pages)(?:\.html?|/)?\Z"
)
_CONTENTS_LABEL = re.compile(r"(?i)\W*+(?:(?:table of )?contents|(?:general )?index|索引|目[录錄次])\W*+")


@dataclass(slots=True)
class _Candidate:
    address: Address
    links: int = 0
    mentions: set[tuple[int, int, int]] = field(default_factory=set)
    """The terms in a link's text and those around it, with one bit for each, and the words in its text."""
    in_the_index: float = 0


class BestFirst:
    """An order that goes by the site's search index, the text of links, and the text around them."""

    def __init__(self, query: Query, start: Address, index_scores: Mapping[str, float]) -> None:
        # A stem is short, so it cannot tell createuser from CREATE TABLE.
        whole = [
            f" {word} " for word in query_words(query.text) if word.isascii() and len(word) > _LONGEST_STEM
        ]
        whole = [term for term in whole if term not in query.terms]
        self._terms = [*query.terms, *whole]
        self._weights = [*query.weights, *[_WHOLE_WORD] * len(whole)]
        self._index_scores = index_scores
        self._candidates: dict[str, _Candidate] = {}
        self._taken = {start.key}
        self._holders: list[set[str]] = [set() for _ in self._terms]
        """For each term, the pages whose links have it."""
        self._queue: list[Address] = []
        self._contents_left = 0 if index_scores else _MOST_CONTENTS
        self._contents: list[Address] = []

    def offer(self, leads: Iterable[Lead], source: Page | None) -> None:
        if source:
            leads = islice(leads, _MOST_LINKS_A_PAGE)
        mentions = []
        for address, text, _ in leads:
            self._note_contents(address, text)
            if candidate := self._candidate(address):
                candidate.links += 1
                mentions.append((candidate, text or address.path, ""))
        in_context = _links_in_context(source.markdown[:_LONGEST_SOURCE] if source else "")
        for url, text, around in islice(in_context, _MOST_LINKS_A_PAGE):
            if (target := address_of(url)) and (candidate := self._candidates.get(target.key)):
                mentions.append((candidate, text, around))
        in_texts = self._terms_in([text for _, text, _ in mentions])
        in_surroundings = self._terms_in([around for _, _, around in mentions])
        for (candidate, text, _), own, near in zip(mentions, in_texts, in_surroundings, strict=True):
            if own or near:
                candidate.mentions.add((own, near & ~own, word_count(text)))
                for bit in _bits(own | near):
                    self._holders[bit].add(candidate.address.key)
        self._queue = [address for address, _ in self._ranked() if address.key not in self._taken][::-1]

    def take(self) -> Address | None:
        """Contents and index pages come first, since they name the pages that the start does not."""
        if self._contents:
            return self._contents.pop(0)
        if not self._queue:
            return None
        self._taken.add((best := self._queue.pop()).key)
        return best

    def promising(self) -> list[Address]:
        """The pages, taken or not, that something says are about the query, best first."""
        return [address for address, is_matched in self._ranked() if is_matched]

    def _candidate(self, address: Address) -> _Candidate | None:
        if address.key not in self._candidates:
            if len(self._candidates) == _MOST_CANDIDATES or is_generated(address):
                return None
            self._candidates[address.key] = _Candidate(address)
        candidate = self._candidates[address.key]
        candidate.in_the_index = self._index_scores.get(address.url, candidate.in_the_index)
        return candidate

    def _note_contents(self, address: Address, text: str) -> None:
        if not self._contents_left or address.key in self._taken:
            return
        if _CONTENTS_PATH.search(address.path) or _CONTENTS_LABEL.fullmatch(text):
            self._contents_left -= 1
            self._contents.append(address)
            self._taken.add(address.key)

    def _terms_in(self, texts: list[str]) -> list[int]:
        found = [0] * len(texts)
        for bit, places in enumerate(places_of(self._terms, texts)):
            for i in places:
                found[i] |= 1 << bit
        return found

    def _ranked(self) -> list[tuple[Address, bool]]:
        """Each page, and whether it matches at all. Among equals, the first that was seen comes first."""
        candidates = list(self._candidates.values())
        rarity = [
            weight * math.log(1 + len(candidates) / (len(holders) + 1))
            for weight, holders in zip(self._weights, self._holders, strict=True)
        ]
        worth = cache(lambda terms: sum(rarity[bit] for bit in _bits(terms)))
        by_links = [_link_score(candidate, worth) for candidate in candidates]
        best = max(by_links, default=0) or 1
        for_popularity = _FOR_POPULARITY_BESIDE_AN_INDEX if self._index_scores else _FOR_POPULARITY
        scored = []
        for candidate, by_link in zip(candidates, by_links, strict=True):
            match = by_link / best + _FOR_THE_INDEX * candidate.in_the_index
            score = match + for_popularity * math.log(candidate.links)
            if may_be_generated(candidate.address) and not match:
                score = -math.inf
            scored.append((score, candidate.address, match > 0))
        scored.sort(key=lambda one: -one[0])
        return [(address, is_matched) for _, address, is_matched in scored]


def _link_score(candidate: _Candidate, worth: Callable[[int], float]) -> float:
    best, together = 0.0, 0
    for own, near, words in candidate.mentions:
        best = max(best, worth(own) / (1 + _WORDINESS * words) + _AROUND * worth(near))
        together |= own | near
    return best + _FOR_ALL_LINKS * worth(together)


def _bits(terms: int) -> Iterator[int]:
    while terms:
        yield (highest := terms.bit_length() - 1)
        terms ^= 1 << highest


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
