"""The site loader: a whole site as documents."""

import logging
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kimisearch._client.client import KimiSearchClient
from kimisearch._exceptions import ConfigurationError, KimiSearchError
from kimisearch._http.loop import arun, call_soon, run
from kimisearch._models import Page
from kimisearch._search.arguments import check_count, check_url
from kimisearch._search.filters import one_or_many
from kimisearch._text import one_line
from kimisearch._urls.url import without_login
from kimisearch.tools._documents import Document, apage_documents, page_documents, progress_bar
from kimisearch.tools._options import as_options, check_options

if TYPE_CHECKING:
    from kimisearch._crawler.loading import Load

logger = logging.getLogger("kimisearch")

DEFAULT_SITE_LIMIT = 5000
_UNFINISHED = "it has not run to its end"


@dataclass
class SiteLoader:
    """The pages of a site, each once, as they are read. With `max_tokens`, it gives their sections.

    `include` and `exclude` are globs on the path. A page that is not included is still read for its links,
    and one that is excluded is not read at all.
    """

    client: KimiSearchClient
    limit: int = DEFAULT_SITE_LIMIT
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    obey_robots: bool = True
    max_tokens: int | None = None
    show_progress: bool = False
    incomplete: str = field(default="", init=False)
    """Why the last load may lack pages of the site, or nothing if it has them all."""
    failures: dict[str, KimiSearchError] = field(default_factory=dict, init=False)
    """The error of each page that the last load could not read."""

    def __post_init__(self) -> None:
        check_options(self.client, self.max_tokens, None)
        self.client._crawling_fetcher()
        with as_options():
            self.limit = check_count(self.limit, "limit")
        self.include, self.exclude = _globs(self.include, "include"), _globs(self.exclude, "exclude")
        if not isinstance(self.obey_robots, bool):
            raise ConfigurationError(f"obey_robots must be True or False, not {self.obey_robots!r:.40}.")

    def load(self, url: str) -> Iterator[Document]:
        url = without_login(url)
        for page in self.pages(url):
            yield from page_documents(page, self.max_tokens)

    async def aload(self, url: str) -> AsyncGenerator[Document, None]:
        url = without_login(url)
        with self._loading(load := await arun(self._start(url))) as advance:
            while page := await arun(self._next(load)):
                advance()
                for document in await apage_documents(page, self.max_tokens):
                    yield document

    def pages(self, url: str) -> Iterator[Page]:
        """The whole pages, with their links and anchors."""
        url = without_login(url)
        with self._loading(load := run(self._start(url))) as advance:
            while page := run(self._next(load)):
                advance()
                yield page

    async def _start(self, url: str) -> "Load":
        from kimisearch._crawler.loading import Load  # These need the extra.
        from kimisearch._crawler.visitor import Visitor

        self.incomplete, self.failures = _UNFINISHED, {}
        visitor = Visitor(self.client._crawling_fetcher())
        site = await visitor.open(str(check_url(url).page), obey_robots=self.obey_robots)
        load = Load(site, visitor, self.limit, self.include, self.exclude)
        self.failures = load.crawl.failures
        return load

    async def _next(self, load: "Load") -> Page | None:
        if page := await load.next():
            return page
        self.incomplete = await load.shortfall()
        if self.incomplete:
            logger.warning(
                "The load of %s is incomplete: %s. Do not clean an index against it.",
                one_line(load.crawl.site.start.address.url, 200),
                self.incomplete,
            )
        return None

    @contextmanager
    def _loading(self, load: "Load") -> Iterator[Callable[[], object]]:
        try:
            with progress_bar("Loading the site", show=self.show_progress) as advance:
                yield advance
        finally:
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
