"""The leads of news reports, which often answer in other words than the query's."""

import re
from collections.abc import Iterator, Sequence

from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._passages import weights
from kimisearch._passages.ranking import Place, Ranking
from kimisearch._text import size

_ROOM_IN_ANY_LIST = 4000  # Bytes. Leads have their share of more than this only among other reports.
_MOSTLY_REPORTS = 0.6  # The share of the pages from which a list is taken for news.
_LEAST_SENTENCE = 60  # Bytes. Shorter lines at the top of a report are bylines and buttons.
_FULL_STOP = re.compile(r"[.!。！।](?:\[\w++\]|\W)*+$")
_ENDING = 24  # Characters in which to look for it, before any closing marks and footnotes.


def leads(pages: Sequence[Document], ranking: Ranking, room: int) -> Iterator[Place]:
    """The first sentences of the first results, if those may be news reports."""
    if len(pages) == 1:
        return
    like_news = min(ranking.reports / _MOSTLY_REPORTS, 1) ** 2
    shared = max(min(room, _ROOM_IN_ANY_LIST), like_news * room)
    for p, share in enumerate(weights.LEAD_SHARES):
        if ranking.is_report[p]:
            yield from ((p, i) for i in _first_sentences(pages[p], share * shared))


def _first_sentences(page: Document, room: float) -> Iterator[int]:
    """The first one, and the next while most of each is within the room."""
    spent = 0
    for i, (kind, text, *_) in enumerate(page.passages):
        if kind is Kind.PROSE and _is_a_sentence(text):
            if spent and spent + size(text) / 2 > room:
                return
            spent += size(text)
            yield i


def _is_a_sentence(text: str) -> bool:
    return size(text) > _LEAST_SENTENCE and bool(_FULL_STOP.search(text[-_ENDING:]))
