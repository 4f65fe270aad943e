"""Reading the pages of a site that are likeliest to answer a question."""

from collections.abc import Sequence

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.frontier import Lead
from kimisearch._crawler.scope import Address
from kimisearch._crawler.visitor import Site, Visitor
from kimisearch._models import Page, SearchResponse
from kimisearch._observation.terms import Query, occurrences
from kimisearch._search.result import SearchResult

EXTRA_REQUESTS = 5
"""Beyond the limit, for robots.txt, a search index and pages that turn out to be no document."""
_AT_ONCE = 3


class _BestFirst:
    def __init__(self, query: str) -> None:
        self._query = Query(query)
        self._scores: dict[Address, int] = {}
        self._taken: set[Address] = set()

    def offer(self, leads: Sequence[Lead], source: Page | None) -> None:
        held = [set(places) for places in occurrences(self._query.terms, [lead.text for lead in leads])]
        for i, (address, _) in enumerate(leads):
            if address not in self._taken:
                score = sum(i in places for places in held)
                self._scores[address] = max(score, self._scores.get(address, 0))

    def take(self) -> Address | None:
        if not self._scores:
            return None
        self._taken.add(best := max(self._scores, key=self._scores.__getitem__))
        del self._scores[best]
        return best


async def ask_site(site: Site, visitor: Visitor, query: str, limit: int) -> SearchResponse:
    crawl, results = Crawl(site, visitor, _BestFirst(query), limit, _AT_ONCE), []
    try:
        while page := await crawl.next():
            results.append(
                SearchResult(url=page.url, title=page.title, content=page.markdown, date=page.date)
            )
    finally:
        crawl.close()
    return SearchResponse(query=query, results=results, provider="local")
