"""The site loader: a whole site as documents."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from kimisearch._client.client import KimiSearchClient
from kimisearch._exceptions import ConfigurationError, KimiSearchError
from kimisearch._http.loop import arun, call_soon, run
from kimisearch._models import Page
from kimisearch._search.arguments import check_count, check_url
from kimisearch._search.filters import one_or_many
from kimisearch._urls.url import without_login
from kimisearch.tools._documents import Document, page_documents, progress_bar
from kimisearch.tools._options import as_options, check_options
from kimisearch.tools._refresh.target import RefreshReport, RefreshTarget

if TYPE_CHECKING:
    from kimisearch._crawler.loading import Load

DEFAULT_SITE_LIMIT = 5000


class SiteStatus:
    """What a site loader says of its last load. A framework's loader inherits it, and passes the core's."""

    def __init__(self, loader: "SiteLoader") -> None:
        self._loads: list[Load] = loader._loads

    @property
    def incomplete(self) -> str:
        """Why the last load may lack pages of the site, or nothing if it has them all.

        This and the next two cover all the loads that ran at the same time as the last.
        """
        if len(self._loads) == 1:
            return self._loads[0].incomplete
        return "; ".join(f"{load.url}: {load.incomplete}" for load in self._loads if load.incomplete)

    @property
    def failures(self) -> dict[str, KimiSearchError]:
        """The error of each page that could not be read."""
        return {url: error for load in self._loads for url, error in load.ledger.failures.copy().items()}

    @property
    def skipped(self) -> dict[str, str]:
        """The reason for each address on the site's origin that gave no document and is no failure."""
        return {url: reason for load in self._loads for url, reason in load.ledger.skipped.items()}


@dataclass
class SiteLoader(SiteStatus):
    """The pages of a site, each once, as they are read.

    Args:
        limit: The most pages to load.
        include: Globs on the path and query, in the whole origin. Other pages are read only for their links.
        exclude: Globs for the pages that are not read at all.
        max_tokens: With it, documents are sections of at most this size, and not whole pages.
    """

    client: KimiSearchClient
    limit: int = DEFAULT_SITE_LIMIT
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    obey_robots: bool = True
    max_tokens: int | None = None
    show_progress: bool = False
    _loads: "list[Load]" = field(default_factory=list, init=False, repr=False)
    _running: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        check_options(self.client, self.max_tokens, None)
        self.client._crawling_fetcher()
        with as_options():
            self.limit = check_count(self.limit, "limit")
        self.include, self.exclude = _globs(self.include, "include"), _globs(self.exclude, "exclude")
        if not isinstance(self.obey_robots, bool):
            raise ConfigurationError(f"obey_robots must be True or False, not {self.obey_robots!r:.40}.")

    @property
    def scope(self) -> str:
        """What the last load took the start to mean."""
        return self._loads[-1].scope if self._loads else ""

    def load(self, url: str, *, show_progress: bool = False) -> Iterator[Document]:
        url = without_login(url)
        for page in self.pages(url, show_progress=show_progress):
            yield from page_documents(page, self.max_tokens)

    async def aload(self, url: str, *, show_progress: bool = False) -> AsyncGenerator[Document, None]:
        with self._loading(url := without_login(url), show_progress) as (load, advance):
            while page := await arun(load.next()):
                advance()
                for document in await asyncio.to_thread(page_documents, page, self.max_tokens):
                    yield document

    def pages(self, url: str, *, show_progress: bool = False) -> Iterator[Page]:
        """The whole pages, with their links and anchors."""
        with self._loading(url := without_login(url), show_progress) as (load, advance):
            while page := run(load.next()):
                advance()
                yield page

    def refresh(self, url: str, target: RefreshTarget, file: str | os.PathLike[str]) -> RefreshReport:
        """Make an index equal to the site. `file` remembers what was done, for the next time."""
        return self._refresh(without_login(url), target, file, threading.Event())

    async def arefresh(self, url: str, target: RefreshTarget, file: str | os.PathLike[str]) -> RefreshReport:
        """It runs in a thread. If it is cancelled, it stops at the next page and frees its file."""
        stop = threading.Event()
        work = asyncio.ensure_future(asyncio.to_thread(self._refresh, without_login(url), target, file, stop))
        try:
            return await asyncio.shield(work)
        finally:
            stop.set()
            await asyncio.wait([work])

    def _refresh(
        self, url: str, target: RefreshTarget, path: str | os.PathLike[str], stop: threading.Event
    ) -> RefreshReport:
        from kimisearch._crawler.refresh_file import RefreshFile  # These need the extra.
        from kimisearch.tools._refresh.refreshing import download, update

        def step() -> None:
            if stop.is_set():
                raise asyncio.CancelledError
            advance()

        with closing(RefreshFile(Path(path).expanduser())) as file:
            with self._loading(url, False) as (load, advance):
                site = download(load, file, target, step)
            with progress_bar("Updating", show=self.show_progress) as advance:
                return update(load, site, file, target, self.max_tokens or target.max_tokens, step)

    @contextmanager
    def _loading(self, url: str, show_progress: bool) -> Iterator[tuple["Load", Callable[[], object]]]:
        from kimisearch._crawler.loading import Load  # These need the extra.
        from kimisearch._crawler.visitor import Visitor

        visitor = Visitor(self.client._crawling_fetcher(), obeys_robots=self.obey_robots)
        load = Load(str(check_url(url).page), visitor, self.limit, self.include, self.exclude)
        if not self._running:
            self._loads.clear()
        self._loads.append(load)
        self._running += 1
        try:
            with progress_bar("Loading the site", show=show_progress or self.show_progress) as advance:
                yield load, advance
        finally:
            self._running -= 1
            call_soon(load.close)


def _globs(given: object, name: str) -> tuple[str, ...]:
    globs = []
    for glob in one_or_many(given):
        if not isinstance(glob, str) or not glob.strip() or "://" in glob:
            raise ConfigurationError(
                f"{name} takes globs on the path, such as /docs/api/*, not {without_login(glob)!r:.80}."
            )
        globs.append(glob.strip())
    return tuple(globs)
