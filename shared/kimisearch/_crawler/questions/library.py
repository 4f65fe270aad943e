"""The sections of the pages that a question searches, and which of them answer it."""

import math
from bisect import bisect
from collections import Counter
from itertools import accumulate, islice, zip_longest
from typing import NamedTuple

from kimisearch._crawler.questions.fulltext import FullText
from kimisearch._document.document import Document
from kimisearch._document.inline import unlinked
from kimisearch._document.sections import INDEX_HEADER
from kimisearch._models import Page
from kimisearch._passages.entries import entries, may_name_an_entry
from kimisearch._passages.selection import is_broad
from kimisearch._passages.terms import words
from kimisearch._render.places import Section, split_page
from kimisearch._render.writer import ending_in_a_cut
from kimisearch._text import folded, size

LONGEST_PAGE = 2_000_000
"""Characters that are searched."""
_SECTION = 1200  # Bytes.
_MOSTLY_LINKS = 0.7  # Of a section's text. It is a menu or a table of contents.
_MOST_MATCHES, _SEARCHED_FOR_NAMES = 200, 40
_NEAREST_TO_A_NAME = 3  # Sections that are shown for a lone word, unless more have it.
_HEAD = 120  # Bytes that stand above each section.
# A section's worth is the log of its odds of holding the answer, for each byte. These were fitted to it.
_FOR_THE_MATCH, _FOR_COVERAGE, _FOR_ITS_PAGE, _FOR_A_DEFINITION, _FOR_LENGTH = 5.2, 3.9, 2.2, 1.0, -0.85
_FOR_PAGE_LENGTH = -0.55  # A page with many sections has more that match by chance.
# It is shown if its worth is within a margin of that of all together, which shrinks with each byte shown.
_MARGIN, _SHRINKING = 7.35, 2.8 / 12_000
_NEGLIGIBLE, _RIVAL = 0.05, 0.75  # Of the best match.
_LEAST_PAGES = 8  # Before these are read, a section with every word may still not be the best.
_JUDGED, _WEAK = 3, 0.5  # So many of the best matches, if none has a greater share of the query's words.


class Candidate(NamedTuple):
    page: Page
    position: int
    section: Section
    length: int
    """The bytes that it takes in an observation."""
    wording: int
    """Copies have the same."""


class Library:
    def __init__(self, query: str) -> None:
        self.pages: dict[str, Page] = {}
        self._query, self._index = query, FullText(query)
        self._rows: list[Candidate] = []

    def add(self, page: Page) -> None:
        self.pages[page.url] = page
        markdown, is_html = page.markdown[:LONGEST_PAGE], page.html_links is not None
        sections = [*split_page(markdown, page.url, page.anchors, _SECTION, is_html=is_html, at_terms=True)]
        for position, (section, following) in enumerate(zip_longest(sections, sections[1:])):
            heading, (text, links) = section.title, unlinked(section.text)
            if following and following.is_a_definition and (following.url == section.url or text[-1:] == ":"):
                section = section._replace(text=ending_in_a_cut(section.text))  # Its list of terms goes on.
            body = text.partition(heading)[2] if heading and heading in text else text
            if INDEX_HEADER in text or sum(one.end - one.start for one in links) >= _MOSTLY_LINKS * len(body):
                continue
            self._index.add([(page.url, heading, f"{page.title} {text}")])
            self._rows.append(Candidate(page, position, section, size(text) + _HEAD, hash((heading, body))))

    def best_first(self) -> tuple[list[Candidate], int]:
        """The sections that match, and how many of the first are worth showing."""
        worths, first = self._worths(), list[int]()
        least = math.log(sum(map(math.exp, worths.values())) or 1) - _MARGIN
        shown = accumulate((self._rows[i].length for i in worths), initial=0)
        count = sum(worth >= least + _SHRINKING * n for worth, n in zip(worths.values(), shown, strict=False))
        if is_broad(self._query):
            count = len(worths)
        elif first := self._named(list(worths)):
            count = len(first)
        elif len(self._query.split()) == 1 and self._query.isascii():
            first = [i for i in worths if folded(self._query) in folded(self._rows[i].section.text)]
            count = min(count, max(len(first), _NEAREST_TO_A_NAME))
        return [self._rows[i] for i in dict.fromkeys([*first, *worths])], count

    def has_a_clear_answer(self, newest: Page) -> bool:
        """Whether the query names an entry, or one section has all its words and stands out."""
        if is_broad(self._query) or not (matches := self._matches()):
            return False
        best = next(iter(matches))
        stands_out = len(self.pages) >= _LEAST_PAGES and sum(one > _RIVAL for one in matches.values()) == 1
        return (stands_out and self._index.coverage()[best] == 1) or (
            self._rows[best].page is newest and bool(self._named(list(matches)))
        )

    def has_only_weak_matches(self) -> bool:
        coverage = self._index.coverage()
        best_coverage = max(coverage[i] for i in islice(self._matches(), _JUDGED))
        return best_coverage <= _WEAK or self._index.share_found() <= _WEAK

    def _matches(self) -> dict[int, float]:
        """Best first, those of the best sections, without copies."""
        firsts: dict[int, tuple[int, float]] = {}
        for i, match in self._index.rows().items():
            firsts.setdefault(self._rows[i].wording, (i, match))
        return dict(islice(firsts.values(), _MOST_MATCHES))

    def _worths(self) -> dict[int, float]:
        """Best first."""
        coverage, pages, worths = self._index.coverage(), self._index.pages(), {}
        page_lengths = Counter(row.page.url for row in self._rows)
        for i, match in self._matches().items():
            row = self._rows[i]
            worth = _FOR_THE_MATCH * match + _FOR_COVERAGE * coverage[i] + _FOR_ITS_PAGE * pages[row.page.url]
            worth += _FOR_A_DEFINITION * row.section.is_a_definition + _FOR_LENGTH * math.log(row.length)
            worth += _FOR_PAGE_LENGTH * math.log(page_lengths[row.page.url])
            worths[i] = worth - _MARGIN if match < _NEGLIGIBLE else worth
        return dict(sorted(worths.items(), key=lambda one: -one[1]))

    def _named(self, best: list[int]) -> list[int]:
        """Those that define what the query names, if it asks for no more. Each page's come in its order."""
        asked, rows = set(words(self._query)), self._rows
        # Release notes have headings that name other pages, so a page with that title goes before them.
        titled = [i for i in best if asked.issubset(words(rows[i].page.title))]
        # If more is asked than a page's title says, its opening under that title is not the whole answer.
        best = titled or [i for i in best if rows[i].section.title != rows[i].page.title]
        texts = [f"{rows[i].section.text}\n\n" for i in best[:_SEARCHED_FOR_NAMES]]
        if not may_name_an_entry(self._query, joined := "".join(texts)):
            return []
        ends, document = list(accumulate(map(len, texts))), Document(joined)
        named = [best[bisect(ends, document.line_of(i))] for i in entries(self._query, document)]
        places = {i: (rows[i].section.url, rows[i].section.title) for i in best}
        definitions = {places[i] for i in named if rows[i].section.is_a_definition}
        named += [i for i in best if places[i] in definitions]  # Their later parts.
        pages = [rows[i].page.url for i in named]
        return sorted(set(named), key=lambda i: (pages.index(rows[i].page.url), i))
