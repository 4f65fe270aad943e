"""A site's own search index, and how well each page in it matches a question."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kimisearch._passages.terms import Query, occurrences

_SATURATION, _LENGTH_EFFECT = 1.2, 0.75  # BM25's k1 and b.
_PAGE_LENGTH_EFFECT = 0.4  # A long page is likelier to answer, so its length counts less against it.
_BATCH = 2**17  # Characters.


class IndexEntry(NamedTuple):
    """A page, or a section of one."""

    url: str
    """The page's, without a fragment."""
    heading: str
    text: str


@dataclass
class SearchIndex:
    entries: Sequence[tuple[str, str, str]] = field(repr=False)
    """A page's first entry has its title."""
    is_whole: bool = True
    """Whether it was read to its end."""

    def __post_init__(self) -> None:
        self.titles: dict[str, str] = {}
        """By its URL, the title of each page."""
        for url, heading, _ in self.entries:
            self.titles.setdefault(url, heading)
        self.weight = sum(sys.getsizeof(part) for entry in self.entries for part in (entry, *entry))
        """Bytes of memory."""

    def scores(self, query: Query) -> dict[str, float]:
        """By its URL, a score from 0 to 1 for each page that has a word of the query."""
        entries = self.entries
        in_headings = places_of(query.terms, [heading for _, heading, _ in entries])
        in_texts = places_of(query.terms, [text for _, _, text in entries])
        in_entries = [above + below for above, below in zip(in_headings, in_texts, strict=True)]
        numbers = {url: number for number, url in enumerate(self.titles)}
        page_of = [numbers[url] for url, _, _ in entries]
        in_pages = [[page_of[i] for i in places] for places in in_entries]
        lengths = [len(heading) + len(text) for _, heading, text in entries]
        page_lengths = [0] * len(numbers)
        for page, length in zip(page_of, lengths, strict=True):
            page_lengths[page] += length

        by_page = bm25(query, in_pages, page_lengths, _PAGE_LENGTH_EFFECT)
        by_section = _best_of_each(page_of, bm25(query, in_entries, lengths))
        by_heading = _best_of_each(
            page_of, bm25(query, in_headings, [len(heading) for _, heading, _ in entries])
        )
        scores = [score + by_section[page] + by_heading[page] for page, score in enumerate(by_page)]
        best = max(scores, default=0)
        return {url: score / best for url, score in zip(self.titles, scores, strict=True) if score}


def places_of(terms: list[str], texts: list[str]) -> list[list[int]]:
    """Their `occurrences`, a batch at a time, since no other thread runs during one search."""
    places: list[list[int]] = [[] for _ in terms]
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= _BATCH or end == len(texts):
            for known, found in zip(places, occurrences(terms, texts[start:end]), strict=True):
                known += [start + i for i in found]
            start, size = end, 0
    return places


def bm25(
    query: Query, places: list[list[int]], lengths: list[int], length_effect: float = _LENGTH_EFFECT
) -> list[float]:
    """The score of each text, as a share of the best. `places` are the terms' `occurrences` in the texts."""
    scores = [0.0] * len(lengths)
    usual = sum(lengths) / (len(lengths) or 1) or 1
    for weight, holders in zip(query.weights, map(Counter, places), strict=True):
        rarity = weight * math.log(1 + (len(lengths) - len(holders) + 0.5) / (len(holders) + 0.5))
        for i, count in holders.items():
            saturation = _SATURATION * (1 - length_effect + length_effect * lengths[i] / usual)
            scores[i] += rarity * count / (count + saturation)
    best = max(scores, default=0) or 1
    return [score / best for score in scores]


def _best_of_each(pages: list[int], scores: Iterable[float]) -> dict[int, float]:
    best: dict[int, float] = {}
    for page, score in zip(pages, scores, strict=True):
        best[page] = max(score, best.get(page, 0))
    return best
