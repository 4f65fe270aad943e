"""Checking an answer's citations against its sources."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple

from kimisearch._citations.answer import Cited
from kimisearch._citations.fields import cited_in
from kimisearch._citations.passages import attempts, find_passages, link_to
from kimisearch._citations.urls import by_page, likeliest, readings, urls_in
from kimisearch._exceptions import InvalidRequestError
from kimisearch._text import clean
from kimisearch._urls.url import page_key

Problem = Literal["unknown_url", "quote_not_found", "not_checked"]

_TRACKING = re.compile(r"[?&]utm_\w++=[^&#]*+")
_SAMPLED_TOKENS = 6


@dataclass(frozen=True)
class Citation:
    """A URL that an answer cites, a quotation, or both."""

    url: str | None
    """The source's URL. For an unknown one it is as the answer has it, and None if the answer gives none."""
    quote: str | None
    link: str | None
    """It opens the page at the quoted passage. There is none after a problem, or for a source with no URL."""
    problem: Problem | None


_NOT_CHECKED = Citation(None, None, None, "not_checked")


def check_citations(
    answer: object, sources: Iterable[Mapping[str, Any]], *, numbered: int = 0
) -> list[Citation]:
    """What an answer cites, in its order, with whatever the sources do not bear out.

    The answer is text or structured output. Each source is a mapping with `url` and `text`, as the tools give
    them. The first `numbered` of them may be cited as [1], [2] and so on with no list of references. That a
    quotation is there does not prove that it supports the answer's claim.
    """
    if answer is None:
        raise InvalidRequestError("answer must be text or structured output, not None.")
    pages = _Pages(sources := list(sources))
    references = {str(number): source["url"] for number, source in enumerate(sources[:numbered], 1)}
    checked = [pages.check(one) if one else _NOT_CHECKED for one in cited_in(answer, references)]
    found = [one for one in checked if one and (one.url or one.quote or one.problem)]
    quoted = {citation.url for citation in found if citation.quote}
    return list(dict.fromkeys(one for one in found if one.quote or not one.url or one.url not in quoted))


class _Page(NamedTuple):
    url: str
    text: str


class _Pages:
    def __init__(self, sources: list[Mapping[str, Any]]) -> None:
        self._sources: dict[str, list[Mapping[str, Any]]] = {}
        for source in sources:
            if not (isinstance(source, Mapping) and isinstance(source.get("url"), str)):
                raise InvalidRequestError(
                    "Each source must be a mapping with url and text, as the tools give them."
                )
            self._sources.setdefault(page_key(source["url"]), []).append(source)
        self._links: dict[int, Mapping[str, str]] = {}

    def check(self, cited: Cited) -> Citation | None:
        """None for words in quotation marks that no source has, and that nothing ties to one."""
        known = [page for url in cited.urls if url is not None and (page := self._page_at(url))]
        if cited.urls and not known:
            return Citation(cited.urls[0] and likeliest(cited.urls[0]), cited.quote, None, "unknown_url")
        url = (known[0].url or None) if known else None
        if cited.quote is None:
            return Citation(url, None, url, None)
        for pieces, with_asides in attempts(cited.quote, cited.may_hold_marks):
            for page in known or self._likely_to_have(pieces):
                if passages := find_passages(pieces, page.text, with_asides):
                    link = link_to(page.url, passages) if page.url else None
                    return Citation(page.url or None, cited.quote, link, None)
        return Citation(url, cited.quote, None, "quote_not_found") if cited.is_tied else None

    def _page_at(self, url: str) -> _Page | None:
        """A text with no URL of its own, such as another tool's result, speaks for each URL in it."""
        spellings = [*readings(url), *readings(_TRACKING.sub("", url))]
        keys = list(map(page_key, spellings))
        texts = [one for one in self._sources.get("", []) if any(key in self._links_of(one) for key in keys)]
        if sources := next((self._sources[key] for key in keys if key in self._sources), None):
            named = (source for source in sources if source["url"] in spellings)  # One section of several.
            # A message may only ask whether the page says so.
            texts = [one for one in texts if one.get("kind") != "message"]
            return _Page(next(named, sources[0])["url"], _joined([*sources, *texts]))
        showing = map(self._links_of, texts or chain(*self._sources.values()))
        address = next((links[key] for links in showing for key in keys if key in links), None)
        return _Page(address, _joined(texts)) if address else None

    def _links_of(self, source: Mapping[str, Any]) -> Mapping[str, str]:
        if isinstance(links := source.get("links"), dict):  # `KnownUrls` has worked them out.
            return links
        if id(source) not in self._links:
            self._links[id(source)] = by_page(urls_in(_joined([source]), source["url"]))
        return self._links[id(source)]

    def _likely_to_have(self, pieces: list[str]) -> list[_Page]:
        """Reading a page takes far longer than looking for a few words in it. Markup may split some."""
        words = sorted(dict.fromkeys("".join(pieces).split()), key=len)[-_SAMPLED_TOKENS:]
        return [page for page, text in self._folded if sum(map(text.__contains__, words)) >= len(words) // 2]

    @cached_property
    def _folded(self) -> list[tuple[_Page, str]]:
        pages = [_Page(sources[0]["url"], _joined(sources)) for sources in self._sources.values()]
        return [(page, page.text.lower()) for page in pages]


def _joined(sources: list[Mapping[str, Any]]) -> str:
    texts = (clean(str(source.get(field) or "")) for source in sources for field in ("text", "title"))
    return "\n\n…\n\n".join(dict.fromkeys(texts))
