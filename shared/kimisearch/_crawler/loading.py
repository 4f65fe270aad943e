"""Loading a whole site."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from kimisearch._crawler.crawl import Crawl
from kimisearch._crawler.frontier import Frontier
from kimisearch._crawler.listings import Listing, read_listings
from kimisearch._crawler.scope import Address
from kimisearch._crawler.triage import is_generated
from kimisearch._crawler.visitor import Site, Visitor
from kimisearch._exceptions import InvalidRequestError
from kimisearch._http.loop import in_background
from kimisearch._models import Page
from kimisearch._text import in_pages

_AHEAD = 64  # Pages that are asked for before the reader wants them, and while a long one is converted.


class Load:
    """Every document of a site that `include` names and `exclude` does not, up to a limit."""

    def __init__(
        self, site: Site, visitor: Visitor, limit: int, include: Sequence[str], exclude: Sequence[str]
    ) -> None:
        def is_wanted(address: Address) -> bool:
            return not include or _matches(address, include, site.scope.folder)

        def is_excluded(address: Address) -> bool:
            return _matches(address, exclude, site.scope.folder)

        visitor = replace(visitor, wants_only_links=is_generated)
        self._frontier = Frontier(is_wanted)
        self.crawl = Crawl(site, visitor, self._frontier, limit, _AHEAD, is_wanted, is_excluded)
        self._listing: asyncio.Task[Listing] | None = in_background(read_listings(visitor, site))
        self._has_whole_lists = True

    async def next(self) -> Page | None:
        """The next document. What only the sitemaps name comes after all that links lead to."""
        page = await self.crawl.next()
        if page is None and self._listing and self.crawl.count < self.crawl.limit:
            await self._add_listing(self._listing)
            page = await self.crawl.next()
        start = self.crawl.site.start
        if page is None and not self.crawl.count and start.obstacle:
            raise InvalidRequestError(start.obstacle)
        return page

    async def shortfall(self) -> str:
        """Once it has ended, why pages may be missing, or nothing if none is."""
        crawl, reasons = self.crawl, []
        has_more = await crawl.has_more()
        if not has_more and self._listing:
            await self._add_listing(self._listing)
            has_more = await crawl.has_more()
        if has_more and crawl.count == crawl.limit:
            reasons.append(f"it reached its limit of {crawl.limit:,} pages")
        elif has_more or self._frontier.has_overflowed:
            reasons.append("the site names more addresses than its limit allows it to try")
        if crawl.failures:
            reasons.append(f"{in_pages(len(crawl.failures))} could not be read")
        if crawl.forbidden:
            reasons.append(f"robots.txt forbids {in_pages(len(crawl.forbidden))}")
        if not self._has_whole_lists:
            reasons.append("a sitemap could not be read to its end")
        return "; ".join(reasons)

    def close(self) -> None:
        self.crawl.close()
        if self._listing:
            self._listing.cancel()

    async def _add_listing(self, reading: asyncio.Task[Listing]) -> None:
        listing, self._listing = await reading, None
        self._has_whole_lists = listing.is_whole
        await self.crawl.offer(listing.links.items())


def _matches(address: Address, globs: Sequence[str], folder: str) -> bool:
    """A glob is on the whole path or, unless it starts with a slash, on the path within the folder."""
    forms = {address.path, address.path.rstrip("/"), address.path.removesuffix("index.html")}
    forms |= {form.removeprefix(folder) for form in forms} | {form.removeprefix("/") for form in forms}
    return any(fnmatchcase(form, glob) for glob in globs for form in forms)
