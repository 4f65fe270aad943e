"""The sections of the pages that a question searches, and which of them answer it."""

from bisect import bisect
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from kimisearch._crawler.questions.fulltext import FullText
from kimisearch._document.document import Document
from kimisearch._document.inline import unlinked
from kimisearch._models import Page
from kimisearch._passages.entries import entries, may_name_an_entry
from kimisearch._passages.selection import is_broad
from kimisearch._passages.terms import words
from kimisearch._render.places import split_page
from kimisearch._render.writer import CUT
from kimisearch._text import size

LONGEST_PAGE = 2_000_000
"""Characters that are searched."""
_SECTION = 1400  # Bytes.
_MOSTLY_LINKS = 0.7  # Of a section's text. It is a menu or a table of contents.
_MOST_MATCHES, _SEARCHED_FOR_NAMES = 200, 40
# A section is worth showing from this share of the best score, which rises with each byte that is shown.
_LEAST_SCORE, _RISE = 0.2, 0.38 / 12_000
_HEAD = 120  # Bytes that stand above each section.
_CROWDING = 0.1  # A page's nth best section has its score divided by n to this power.
_RIVAL = 0.75  # Of the best score.
_LEAST_PAGES = 8  # Before these are read, a section with every word may still not be the best.


class Section(NamedTuple):
    url: str
    """With its anchor."""
    page: str
    heading: str
    text: str


class Library:
    def __init__(self, query: str) -> None:
        self.pages: dict[str, Page] = {}
        self._query, self._index = query, FullText[int](query)
        self._sections: list[Section] = []
        self._wordings: list[int] = []  # Copies have the same.

    def add(self, page: Page) -> None:
        self.pages[page.url] = page
        markdown, is_html = page.markdown[:LONGEST_PAGE], page.html_links is not None
        for part in split_page(markdown, page.url, page.anchors, _SECTION, is_html=is_html, at_terms=True):
            heading = part.titles[-1] if part.titles else ""
            text, links = unlinked(part.text)
            body = text.partition(heading)[2] if heading and heading in text else text
            if sum(link.end - link.start for link in links) < _MOSTLY_LINKS * len(body):
                self._index.add([(len(self._sections), heading, f"{page.title} {text}")])
                shown = f"{part.text}\n\n{CUT}" if part.goes_on else part.text
                self._sections.append(Section(part.url, page.url, heading, shown))
                self._wordings.append(hash((heading, body)))

    def best_first(self) -> tuple[list[Section], int]:
        """The sections that match, and how many of the first are worth showing."""
        scores = self._scores()
        if named := self._named(list(scores)):
            return [self._sections[i] for i in dict.fromkeys([*named, *scores])], len(named)
        sections = [self._sections[i] for i in scores]
        shown = accumulate((size(section.text) + _HEAD for section in sections), initial=0)
        worth = (score >= _LEAST_SCORE + _RISE * n for score, n in zip(scores.values(), shown, strict=False))
        return sections, len(sections) if is_broad(self._query) else sum(worth)

    def has_a_clear_answer(self, newest: Page) -> bool:
        """Whether the query names an entry, or one section has all its words and stands out."""
        if is_broad(self._query) or not (scores := self._scores()):
            return False
        best = self._sections[next(iter(scores))]
        stands_out = len(self.pages) >= _LEAST_PAGES and sum(score > _RIVAL for score in scores.values()) == 1
        return (stands_out and self.share_in(best) == 1) or (
            best.page == newest.url and bool(self._named(list(scores)))
        )

    def share_in(self, section: Section) -> float:
        """The share of the query's words that it has."""
        return self._index.share_in(f"{self.pages[section.page].title} {section.text}")

    def _scores(self) -> dict[int, float]:
        """Of the best sections, without copies."""
        scores: dict[int, float] = {}
        seen, places = set[int](), Counter[str]()
        for i, score in self._index.scores().items():
            if self._wordings[i] not in seen and len(scores) < _MOST_MATCHES:
                seen.add(self._wordings[i])
                places[page := self._sections[i].page] += 1
                scores[i] = score / places[page] ** _CROWDING
        return dict(sorted(scores.items(), key=lambda one: -one[1]))

    def _named(self, best: list[int]) -> list[int]:
        """Those that define what the query names, if it asks for no more. Each page's come in its order."""
        if is_broad(self._query):
            return []
        asked = set(words(self._query))
        # Release notes have headings that name other pages, so a page with that title goes before them.
        titled = [i for i in best if asked.issubset(words(self.pages[self._sections[i].page].title))]
        best = titled or best
        texts = [f"{self._sections[i].text}\n\n" for i in best[:_SEARCHED_FOR_NAMES]]
        if not may_name_an_entry(self._query, joined := "".join(texts)):
            return []
        ends, document = list(accumulate(map(len, texts))), Document(joined)
        named = [best[bisect(ends, document.line_of(i))] for i in entries(self._query, document)]
        pages = [self._sections[i].page for i in named]
        return sorted(set(named), key=lambda i: (pages.index(self._sections[i].page), i))
