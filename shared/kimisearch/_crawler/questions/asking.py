"""Reading the pages of a site that are likeliest to answer a question."""

import asyncio
import heapq
import time
from contextlib import closing, suppress
from functools import partial

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.ledger import OPEN, Fate, Ledger
from kimisearch._crawler.listings import Listing, read_listings
from kimisearch._crawler.questions.fulltext import FullText
from kimisearch._crawler.questions.library import LONGEST_PAGE, Library
from kimisearch._crawler.questions.scoring import BestFirst
from kimisearch._crawler.scope import address_of, edition_folders
from kimisearch._crawler.search_index import read_search_index
from kimisearch._crawler.triage import may_be_generated, triage
from kimisearch._crawler.visitor import Visitor
from kimisearch._crawler.visits import Site
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.politeness import OutOfTimeError
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Page, SiteResponse, noted
from kimisearch._render.notes import Note, Position, absence_note, absent_names, language_note
from kimisearch._search.result import SearchResult
from kimisearch._text import in_pages

EXTRA_REQUESTS = 5
"""Beyond the limit, for robots.txt, a search index and pages that turn out to be no document."""
_AT_ONCE = 3
_MOST_SITEMAPS = 2
_MOST_LISTED = 10_000
_TIME_FOR_GUIDES = 1 / 3  # Of what is left.
_MOST_UNREAD = 3
_NO_MATCH = "[No page that was read has a word of the query. Try other words, or a higher limit.]"
_WEAK_MATCH = "[Only weak matches were found. Try other words, in the site's language, or a higher limit.]"


async def read_guides(site: Site, visitor: Visitor) -> tuple[Listing, bool]:
    """The search index or else the listings, and whether reading them again would give the same.

    They leave the pages most of the time and requests.
    """
    guides, is_settled, most_requests = Listing(), False, visitor.most_requests
    visitor.most_requests = min(most_requests, EXTRA_REQUESTS)
    seconds = _TIME_FOR_GUIDES * (visitor.ends_at - time.monotonic())
    try:
        async with asyncio.timeout(seconds):
            with suppress(InvalidRequestError):
                guides, is_settled = await read_search_index(visitor, site), True
            has_turns_to_spare = site.robots.crawl_delay * EXTRA_REQUESTS < seconds
            if not guides.links and has_turns_to_spare:
                sitemaps = _MOST_SITEMAPS if site.robots.sitemaps else 1
                links = (await read_listings(visitor, site, sitemaps, _MOST_LISTED)).links
                guides.links = dict(sorted(links.items(), key=lambda link: not link[1])[:_MOST_LISTED])
    except TimeoutError:
        is_settled = False
    finally:
        visitor.most_requests = most_requests
    return guides, is_settled


async def ask_site(
    site: Site, guides: Listing, visitor: Visitor, query: str, limit: int, cached: list[Page]
) -> SiteResponse:
    """`cached` are pages that earlier calls have read, which are searched too if they are of this manual."""
    index_scores = await in_real_thread(lambda: FullText(query, guides.entries).pages())
    order, library = BestFirst(query, site.start.address, index_scores), Library(query)
    crawl = Crawl(site, visitor, order, Ledger(), limit, _AT_ONCE)
    with closing(crawl):
        best = partial(heapq.nlargest, _MOST_LISTED, key=lambda link: index_scores.get(link[0], 0))
        await crawl.offer(await in_real_thread(partial(best, guides.links.items())))
        await crawl.begin()
        while page := await crawl.next():
            await in_real_thread(partial(library.add, page))
            if crawl.limit and await in_real_thread(partial(library.has_a_clear_answer, page)):
                crawl.limit = 0  # The pages that were already asked for still come.
        await crawl.offer((page.url, page.title) for page in cached)
    if not library.pages:
        crawl.raise_if_the_start_failed()
    shortfall = _shortfall(crawl)
    await in_real_thread(partial(_add_cached, crawl, library, cached))
    return await in_real_thread(partial(_response, query, limit, crawl, order, library, shortfall))


def _add_cached(crawl: Crawl, library: Library, cached: list[Page]) -> None:
    """Those that the crawl would have taken. Its own pages tell which versions and languages."""
    editions = {edition_folders(address) for address in map(address_of, library.pages) if address}
    for page in cached:
        address = address_of(page.url)
        is_open = address and crawl.ledger.fates.get(address.key) in OPEN
        if address and is_open and edition_folders(address) in editions:
            fate = triage(address, page, "", crawl.site.scope.folder) or Fate.LOADED
            crawl.ledger.settle(address, fate)
            if fate is Fate.LOADED:
                library.add(page)


def _shortfall(crawl: Crawl) -> list[str]:
    """Why pages are missing."""
    is_late = time.monotonic() >= crawl.visitor.ends_at
    late = {url for url, error in crawl.ledger.failures.items() if isinstance(error, OutOfTimeError)}
    notes = []
    if crawl.count < crawl.limit and (is_late or late):
        notes.append(f"[Time ran out after {in_pages(crawl.count)}. Ask again to read more.]")
    if failed := len(crawl.ledger.failures) - len(late):
        notes.append(f"[{in_pages(failed)} could not be read.]")
    if forbidden := list(crawl.ledger.having(Fate.FORBIDDEN)):
        notes.append(f"[The site's robots.txt forbids {in_pages(len(forbidden))}.]")
    return notes


def _response(
    query: str, limit: int, crawl: Crawl, order: BestFirst, library: Library, notes: list[str]
) -> SiteResponse:
    matches, worth_showing = library.best_first()
    unread = [
        (lead, is_matched)
        for lead, is_matched in order.ranked()
        if crawl.ledger.fates[lead.address.key] in (*OPEN, Fate.FAILED) and not may_be_generated(lead.address)
    ]
    promising = [lead for lead, is_matched in unread if is_matched][:_MOST_UNREAD]
    pages = list(({one.page.url: one.page for one in matches} | library.pages).values())
    if long := sum(len(page.markdown) > LONGEST_PAGE for page in pages):
        notes.append(f"[Only the start of {in_pages(long)} was searched.]")
    notes.append(f"[Searched {len(pages):,} of the {in_pages(len(pages) + len(unread))} found.]")
    return SiteResponse(
        query=query,
        results=[_result(page, page.url, page.markdown) for page in pages[:limit]],
        sections=[
            (position, _result(page, one.url, one.text, one.title)) for page, position, one, *_ in matches
        ],
        worth_showing=worth_showing,
        unread=[SearchResult(url=lead.address.url, title=lead.text) for lead in promising],
        cached=not crawl.visitor.requests,
        **noted([Note(_doubt(query, library, bool(matches)), Position.BEFORE), *map(Note, notes)]),
    )


def _result(page: Page, url: str, content: str, heading: str = "") -> SearchResult:
    return SearchResult(url=url, title=page.title, snippet=heading, content=content, date=page.date)


def _doubt(query: str, library: Library, has_matches: bool) -> str:
    """Why the sections may not answer, if there is a reason."""
    texts = [f"{page.title}\n{page.markdown}" for page in library.pages.values()]
    if not has_matches:
        return f"{_NO_MATCH} {language_note(query, texts)}".rstrip()
    absent = absence_note(absent_names(query, texts), "on any page that was searched")
    return language_note(query, texts) or absent or (_WEAK_MATCH if library.has_only_weak_matches() else "")
