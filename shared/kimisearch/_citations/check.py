"""Checking an answer's citations, and linking to each passage that it quotes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal
from urllib.parse import quote as percent_encoded

from kimisearch._citations.answer import Cited, find_cited
from kimisearch._citations.text import CUT, ELLIPSIS, Reading, plain, tokens
from kimisearch._citations.urls import likeliest, readings
from kimisearch._exceptions import InvalidRequestError
from kimisearch._text import clean
from kimisearch._urls.url import page_key

Problem = Literal["unknown_url", "quote_not_found"]

_OWN_MARKS = re.compile(
    r"(?<![A-Za-z_](?=\[))(?:\s?[\[【]\^?\d{1,3}(?:[,，–-] ?\d{1,3})*+[\]】]){1,9}+(?=[.。]?\Z)"
)
_EDITORS_NOTE = re.compile(r"(?i)[\[(](?:sic|emphasis (?:added|mine))[\])]|（原文如此）")
_TRACKING = re.compile(r"[?&]utm_\w++=[^&#]*+")
_WHOLE_PASSAGE, _EDGE_OF_A_PASSAGE = 16, 6  # Tokens in a text fragment.


@dataclass(frozen=True)
class Citation:
    """A URL that an answer cites, a quotation, or both."""

    url: str | None
    """The source's URL. For an unknown one it is as the answer has it, and None if the answer gives none."""
    quote: str | None
    link: str | None
    """It opens the page at the quoted passage. There is none after a problem, or for a source with no URL."""
    problem: Problem | None


def check_citations(
    answer: str, sources: Iterable[Mapping[str, Any]], *, numbered: int = 0
) -> list[Citation]:
    """What an answer cites, in its order, with whatever the sources do not bear out.

    Each source is a mapping with `url` and `text`, as the tools give them. The first `numbered` of them may
    be cited as [1], [2] and so on with no list of references. That a quotation is there does not prove that
    it supports the answer's claim.
    """
    if not isinstance(answer, str):
        raise InvalidRequestError(f"answer must be text, not {type(answer).__name__}.")
    pages = _Pages(sources := list(sources))
    references = {str(number): source["url"] for number, source in enumerate(sources[:numbered], 1)}
    found = [pages.check(cited) for cited in find_cited(clean(answer), references)]
    found = [one for one in found if one.url or one.quote or one.problem]
    quoted = {citation.url for citation in found if citation.quote}
    return list(dict.fromkeys(one for one in found if one.quote or not one.url or one.url not in quoted))


@dataclass
class _Page:
    url: str
    texts: dict[str, None]


class _Pages:
    def __init__(self, sources: Iterable[Mapping[str, Any]]) -> None:
        self._pages: dict[str, _Page] = {}
        for source in sources:
            if not (isinstance(source, Mapping) and isinstance(source.get("url"), str)):
                raise InvalidRequestError(
                    "Each source must be a mapping with url and text, as the tools give them."
                )
            page = self._pages.setdefault(page_key(source["url"]), _Page(source["url"], {}))
            page.texts |= {str(source.get(field) or ""): None for field in ("text", "title")}
        self._readings: dict[tuple[str, bool], Reading] = {}

    def check(self, cited: Cited) -> Citation:
        named = [self._page_at(url) for url in cited.urls]
        known = [page for page in named if page]
        if cited.urls and not known:
            return Citation(cited.urls[0] and likeliest(cited.urls[0]), cited.quote, None, "unknown_url")
        if cited.quote is None:
            return Citation(known[0].url or None, None, known[0].url or None, None)
        for pieces, with_footnotes in _attempts(cited.quote, cited.may_hold_marks):
            for page in known or self._distinct:
                if link := self._link(page, pieces, with_footnotes):
                    return Citation(page.url or None, cited.quote, link if page.url else None, None)
        url = known[0].url if known else None
        return Citation(url or None, cited.quote, None, "quote_not_found")

    def _page_at(self, url: str | None) -> _Page | None:
        keys = () if url is None else map(page_key, [*readings(url), *readings(_TRACKING.sub("", url))])
        return next((self._pages[key] for key in keys if key in self._pages), None)

    @cached_property
    def _distinct(self) -> list[_Page]:
        """The first page with each text. A message that lists many URLs is the text of them all."""
        first: dict[tuple[str, ...], _Page] = {}
        for page in self._pages.values():
            first.setdefault(tuple(page.texts), page)
        return list(first.values())

    def _link(self, page: _Page, pieces: list[str], with_footnotes: bool) -> str | None:
        """The link to the passage, if the page has all the pieces in their order."""
        if (key := (page.url, with_footnotes)) not in self._readings:
            self._readings[key] = _reading("\n\n…\n\n".join(page.texts), with_footnotes)
        reading, spans, end = self._readings[key], [], 0
        for piece in pieces:
            if (start := reading.find(piece, end)) < 0:
                return None
            spans.append((start, end := start + len(piece)))
        fragments = [_text_fragment(reading.passages(*span)) for span in spans]
        return f"{page.url}{'' if '#' in page.url else '#'}:~:{'&'.join(fragments)}"


@lru_cache(maxsize=128)  # An agent that is told of a problem answers again from the same sources.
def _reading(text: str, with_footnotes: bool) -> Reading:
    if not with_footnotes and "[" not in text.replace("[…]", ""):
        return _reading(text, True)
    return Reading(text.replace(CUT, ""), with_footnotes=with_footnotes)


def _attempts(quote: str, may_hold_marks: bool) -> Iterator[tuple[list[str], bool]]:
    """The pieces between a quotation's ellipses and paragraphs.

    People leave out a page's footnotes, and add their own, or a [sic].
    """
    bare = _EDITORS_NOTE.sub("", _OWN_MARKS.sub("", quote) if may_hold_marks else quote)
    for text in dict.fromkeys((quote, bare)):
        parts = ELLIPSIS.split(plain(text.replace("\n\n", "\n\n…\n\n")))
        if pieces := [piece for piece in map(tokens, parts) if piece]:
            yield pieces, True
            yield pieces, False


def _text_fragment(passages: list[list[str]]) -> str:
    """A browser finds each term within one block, so a longer passage is named by its start and its end."""
    first, last = passages[0], passages[-1]
    terms = [first]
    if len(passages) > 1 or len(first) > _WHOLE_PASSAGE:
        terms = [first[:_EDGE_OF_A_PASSAGE], last[-_EDGE_OF_A_PASSAGE:]]
    texts = (" ".join("".join(term).split()) for term in terms)
    return "text=" + ",".join(percent_encoded(text, safe="").replace("-", "%2D") for text in texts)
