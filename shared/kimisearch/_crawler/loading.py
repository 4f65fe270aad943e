"""Loading a whole site."""

import logging
import re
import uuid
from collections.abc import Sequence
from dataclasses import replace

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.frontier import Frontier
from kimisearch._crawler.ledger import OPEN, Fate, Ledger
from kimisearch._crawler.listings import read_listings
from kimisearch._crawler.scope import address_of
from kimisearch._crawler.stand_ins import ONE_TEXT, mark_of, may_stand_in
from kimisearch._crawler.triage import is_generated
from kimisearch._crawler.visitor import Visitor
from kimisearch._crawler.visits import Site
from kimisearch._exceptions import InvalidRequestError
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Page
from kimisearch._text import one_line

logger = logging.getLogger("kimisearch")

_AHEAD = 64  # Pages that are asked for before the reader wants them, and while a long one is converted.
_LONG_LOAD = 300  # Seconds.
_FOLDER_OF_A_GLOB = re.compile(r"/[^*?\[]+/")
_SOURCES = (".md", ".txt")


class Load:
    """Every document of a site that `include` names and `exclude` does not, up to a limit."""

    def __init__(
        self, url: str, visitor: Visitor, limit: int, include: Sequence[str], exclude: Sequence[str]
    ) -> None:
        self.url, self.ledger = url, Ledger()
        self.scope = ""
        self.incomplete = "it has not run to its end"
        self.visitor, self._limit = visitor, limit
        self._include, self._exclude = tuple(include), tuple(exclude)
        self._crawl: Crawl | None = None
        self._sources: list[tuple[str, str]] = []

    async def next(self) -> Page | None:
        """The next document, or None once `incomplete` says why any may be missing."""
        crawl = self._crawl or await self.begin(await self.visitor.open(self.url))
        page = await crawl.next()
        if page is None and self._sources:  # Such as guide.md, which is wanted only where there is no HTML.
            await crawl.offer(self._sources)
            page, self._sources = await crawl.next(), []
        if page is None:
            await self._end(crawl)
        elif len(self.ledger.fates) == 1:
            await self._check_a_lone_start(crawl.site)
        return page

    def close(self) -> None:
        if self._crawl:
            self._crawl.close()

    async def begin(self, site: Site, known: Sequence[str] = ()) -> Crawl:
        """The pages that are `known` are asked for at the end, if nothing has led to them."""
        addresses = filter(None, map(address_of, known))
        strays = await in_real_thread(
            lambda: frozenset(one.key for one in addresses if not site.scope.holds(one))
        )
        site.scope = scope = replace(site.scope, include=self._include, exclude=self._exclude, strays=strays)
        self.scope = f"the pages that {site.start.address.url} lists" if site.is_a_list else str(scope)
        visitor = replace(self.visitor, wants_only_links=is_generated)
        self._crawl = crawl = Crawl(site, visitor, Frontier(scope), self.ledger, self._limit, _AHEAD)
        await crawl.begin()
        await crawl.ask_ahead()
        listing = await read_listings(visitor, site)
        self.ledger.gaps |= listing.gaps
        self._sources = [link for link in listing.links.items() if link[0].endswith(_SOURCES)]
        self._sources += [(url, "") for url in known]
        folders = [
            scope.origin + found[0] for glob in scope.include if (found := _FOLDER_OF_A_GLOB.match(glob))
        ]
        await crawl.offer(link for link in listing.links.items() if not link[0].endswith(_SOURCES))
        await crawl.offer((url, "") for url in folders if not url.startswith(scope.url))
        pages = min(sum(1 for _ in self.ledger.having(Fate.LOADED, *OPEN)), self._limit)
        if pages * site.robots.crawl_delay > _LONG_LOAD:
            logger.warning("%s: %s", one_line(self.url, 200), site.robots.time_for(pages))
        return crawl

    async def _check_a_lone_start(self, site: Site) -> None:
        """A short start that leads nowhere is a notice if an address that cannot exist gives it too."""
        made_up = address_of(site.scope.url + uuid.uuid4().hex)
        if site.start.links or not (may_stand_in(site.start) and made_up):
            return
        self.ledger.gaps.add("its only page is short and has no links, so it may be a notice")
        try:
            other = await self.visitor.visit(site, made_up, lambda _: False)
        except InvalidRequestError:
            return
        if mark_of(other) == mark_of(site.start):
            raise InvalidRequestError(ONE_TEXT)

    async def _end(self, crawl: Crawl) -> None:
        if not crawl.count:
            crawl.raise_if_the_start_failed()
        reasons = self.ledger.shortfall()
        if await in_real_thread(crawl.has_more):
            at_the_limit = f"it reached its limit of {crawl.limit:,} pages"
            reasons.insert(
                0, at_the_limit if crawl.count >= crawl.limit else "too many addresses gave no new page"
            )
        self.incomplete = "; ".join(reasons)
        if self.incomplete:
            logger.warning("The load of %s is incomplete: %s.", one_line(self.url, 200), self.incomplete)
