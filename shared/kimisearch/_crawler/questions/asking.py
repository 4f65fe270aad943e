"""Reading the pages of a site that are likeliest to answer a question."""

import asyncio
import heapq
import time
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.ledger import OPEN, Fate, Ledger
from kimisearch._crawler.listings import read_listings
from kimisearch._crawler.questions.scoring import BestFirst
from kimisearch._crawler.scope import Address
from kimisearch._crawler.search_index import IndexEntry, SearchIndex, read_search_index
from kimisearch._crawler.visitor import Visitor
from kimisearch._crawler.visits import Site
from kimisearch._document.inline import as_text
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.politeness import OutOfTimeError
from kimisearch._http.loop import in_real_thread
from kimisearch._models import UNREAD_PAGES, Page, SearchResponse, SiteResponse, noted
from kimisearch._passages.terms import Query
from kimisearch._render.notes import Note
from kimisearch._search.result import SearchResult
from kimisearch._text import in_pages

EXTRA_REQUESTS = 5
"""Beyond the limit, for robots.txt, a search index and pages that turn out to be no document."""
_AT_ONCE = 3
_MOST_SITEMAPS = 2
_MOST_LISTED = 10_000
_TIME_FOR_GUIDES = 1 / 3  # Of what is left.
_SECTION = 1000  # Characters.
_LONGEST_RANKED = 2_000_000  # Characters of a page.
_LONGEST_NOTE = 500  # What a response keeps of one.
_MOST_UNREAD = 3
_URL_PUNCTUATION = "%/:?&=+~@!$,;*'"


@dataclass
class Guides:
    """What a site says of its own pages. It serves any question."""

    index: SearchIndex | None = None
    links: dict[str, str] = field(default_factory=dict)
    """By its URL, the title of each page that the index, a sitemap or llms.txt lists."""
    is_settled: bool = False
    """Whether reading them again would give the same."""


async def read_guides(site: Site, visitor: Visitor) -> Guides:
    """The search index or, without one, the listings. They leave the pages most of the time and requests."""
    guides, most_requests = Guides(), visitor.most_requests
    visitor.most_requests = min(most_requests, EXTRA_REQUESTS)
    seconds = _TIME_FOR_GUIDES * (visitor.ends_at - time.monotonic())
    try:
        async with asyncio.timeout(seconds):
            has_failed = False
            try:
                guides.index = await read_search_index(visitor, site)
            except InvalidRequestError:
                has_failed = True
            has_turns_to_spare = site.robots.crawl_delay * EXTRA_REQUESTS < seconds
            if guides.index:
                guides.links = guides.index.titles
            elif has_turns_to_spare:
                sitemaps = _MOST_SITEMAPS if site.robots.sitemaps else 1
                links = (await read_listings(visitor, site, sitemaps, _MOST_LISTED)).links
                guides.links = dict(sorted(links.items(), key=lambda link: not link[1])[:_MOST_LISTED])
            guides.is_settled = not has_failed
    except TimeoutError:
        pass
    finally:
        visitor.most_requests = most_requests
    return guides


async def ask_site(site: Site, guides: Guides, visitor: Visitor, query: str, limit: int) -> SearchResponse:
    wanted = Query(query)
    index_scores = await in_real_thread(partial(guides.index.scores, wanted)) if guides.index else {}
    order = BestFirst(wanted, site.start.address, index_scores)
    crawl = Crawl(site, visitor, order, Ledger(), limit, _AT_ONCE)
    pages = []
    try:
        best = partial(heapq.nlargest, _MOST_LISTED, key=lambda link: index_scores.get(link[0], 0))
        await crawl.offer(await in_real_thread(partial(best, guides.links.items())))
        await crawl.begin()
        while page := await crawl.next():
            pages.append(page)
    finally:
        crawl.close()
    if not pages:
        crawl.raise_if_the_start_failed()
    notes = await in_real_thread(lambda: _notes(crawl, pages, order.promising()))
    results = await in_real_thread(partial(_best_first, wanted, pages))
    return SiteResponse(query=query, results=results, cached=not visitor.requests, **noted(map(Note, notes)))


def _best_first(query: Query, pages: list[Page]) -> list[SearchResult]:
    entries = []
    for page in pages:
        text = as_text(page.markdown[:_LONGEST_RANKED])
        entries.append(IndexEntry(page.url, page.title, ""))
        entries += [IndexEntry(page.url, "", text[i : i + _SECTION]) for i in range(0, len(text), _SECTION)]
    scores = SearchIndex(entries).scores(query)
    return [
        SearchResult(url=page.url, title=page.title, content=page.markdown, date=page.date)
        for page in sorted(pages, key=lambda page: -scores.get(page.url, 0))
    ]


def _notes(crawl: Crawl, pages: list[Page], promising: list[Address]) -> list[str]:
    """Why pages are missing, and the best of those that were not read."""
    is_late = time.monotonic() >= crawl.visitor.ends_at
    late = {url for url, error in crawl.ledger.failures.items() if isinstance(error, OutOfTimeError)}
    notes = []
    if len(pages) < crawl.limit and (is_late or late):
        notes.append(f"[Time ran out after {in_pages(len(pages))}. Ask again to read more.]")
    if failed := len(crawl.ledger.failures) - len(late):
        notes.append(f"[{in_pages(failed)} could not be read.]")
    if forbidden := list(crawl.ledger.having(Fate.FORBIDDEN)):
        notes.append(f"[The site's robots.txt forbids {in_pages(len(forbidden))}.]")
    unread: list[str] = []
    for address in promising:
        if len(unread) == _MOST_UNREAD:
            break
        url = address.origin + quote(address.url.removeprefix(address.origin), safe=_URL_PUNCTUATION)
        fits = len(" ".join([*notes, _unread_note([*unread, url])])) <= _LONGEST_NOTE
        if fits and crawl.ledger.fates[address.key] in (*OPEN, Fate.FAILED):
            unread.append(url)
    if unread:
        notes.append(_unread_note(unread))
    return notes


def _unread_note(urls: list[str]) -> str:
    return f"[{UNREAD_PAGES} {' '.join(urls)} ]"
