"""The retriever and the loader: results and pages as documents."""

import asyncio
import logging
import uuid
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from kimisearch._client.client import KimiSearchClient
from kimisearch._document.inline import without_payloads
from kimisearch._exceptions import InvalidRequestError, KimiSearchError, reworded
from kimisearch._http.loop import arun, run_ahead
from kimisearch._models import Page, SearchResponse
from kimisearch._render.budget import budget
from kimisearch._render.places import split_page
from kimisearch._render.results import render_documents
from kimisearch._search.arguments import DEFAULT_LIMIT, MAX_LIMIT, check_include_content, check_limit
from kimisearch._search.filters import SearchFilters
from kimisearch._search.result import SearchResult
from kimisearch._text import DEFAULT_MAX_TOKENS, one_line
from kimisearch._urls.url import without_login
from kimisearch.tools._options import as_options, check_options

logger = logging.getLogger("kimisearch")

_AHEAD = 32  # Pages that are asked for before the reader wants them.
_Loaded = tuple[str, Page | KimiSearchError]


class Document(NamedTuple):
    """One result, page or section, for a retrieval chain."""

    text: str
    metadata: dict[str, str]
    score: float
    """From the service's ranking: 1 for the first result, and 0.05 less for each after it."""
    id: str
    """A UUID that depends on a page's URL, on a section's place, or on a result's URL and text."""


@dataclass
class Retriever:
    """One document a result. The best passages of all the pages share `max_tokens`."""

    client: KimiSearchClient
    k: int = DEFAULT_LIMIT
    max_tokens: int | None = DEFAULT_MAX_TOKENS
    include_content: bool = True
    filters: SearchFilters | None = None

    def __post_init__(self) -> None:
        check_options(self.client, self.max_tokens, self.filters)
        with as_options():
            self.k = check_limit(self.k, "The number of results")
            self.include_content = check_include_content(self.include_content)

    def retrieve(self, query: str) -> list[Document]:
        return self._documents(self.client.search(query, self.k, self.include_content, self.filters))

    async def aretrieve(self, query: str) -> list[Document]:
        response = await self.client.asearch(query, self.k, self.include_content, self.filters)
        return await asyncio.to_thread(self._documents, response)

    def _documents(self, response: SearchResponse) -> list[Document]:
        texts = render_documents(response.query, response.results, self.max_tokens)
        documents = []
        for rank, (result, text) in enumerate(zip(response.results, texts, strict=True)):
            score = (MAX_LIMIT - rank) / MAX_LIMIT
            documents.append(Document(text, described(result), score, _id(f"{result.url} {text}")))
        return documents


@dataclass
class Loader:
    """Whole pages, fetched at once under the pace and given back in order. With `max_tokens`, their sections.

    A URL that fails is logged and noted in `failures`. If every URL fails for a reason that is not its own,
    such as a bad key, that error is raised.
    """

    client: KimiSearchClient
    show_progress: bool = False
    failures: dict[str, KimiSearchError] = field(default_factory=dict)
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        check_options(self.client, self.max_tokens, None)

    def load(self, urls: Iterable[str]) -> Iterator[Document]:
        urls = url_list(urls)
        fetches = run_ahead(map(self._get, urls), _AHEAD)
        with self._loading(urls) as advance, closing(fetches):
            for outcome in fetches:
                if page := self._noted(outcome, advance):
                    yield from page_documents(page, self.max_tokens)

    async def aload(self, urls: Iterable[str]) -> AsyncIterator[Document]:
        async def get(url: str) -> _Loaded:
            return await arun(self._get(url))

        started: deque[asyncio.Task[_Loaded]] = deque()
        urls = url_list(urls)
        with self._loading(urls) as advance:
            try:
                for count, url in enumerate(urls, 1):
                    started.append(asyncio.create_task(get(url)))
                    while started and (len(started) == _AHEAD or count == len(urls)):
                        if page := self._noted(await started.popleft(), advance):
                            for document in await asyncio.to_thread(page_documents, page, self.max_tokens):
                                yield document
            finally:
                for task in started:
                    task.cancel()

    @contextmanager
    def _loading(self, urls: list[str]) -> Iterator[Callable[[], object]]:
        self.failures.clear()
        with progress_bar("Loading pages", show=self.show_progress, total=len(urls)) as advance:
            yield advance
        if len(self.failures) == len(urls):
            for error in self.failures.values():
                if not isinstance(error, InvalidRequestError):
                    raise error

    async def _get(self, url: str) -> _Loaded:
        try:
            page, _ = await self.client._fetch(url, None, patient=True)
        except KimiSearchError as error:
            return url, reworded(error, str(error))
        return url, page if page.markdown.strip() else InvalidRequestError("The page has no readable text.")

    def _noted(self, loaded: _Loaded, advance: Callable[[], object]) -> Page | None:
        url, page = loaded
        advance()
        if isinstance(page, Page):
            return page
        self.failures[url] = page
        logger.warning("%s was not loaded. %s", one_line(str(url), 200), page)
        return None


@contextmanager
def progress_bar(label: str, *, show: bool, total: int | None = None) -> Iterator[Callable[[], object]]:
    """Give the function to call after each page."""
    if not show:  # In a notebook without widgets, even importing tqdm.auto prints a warning.
        yield lambda: None
        return
    from tqdm.auto import tqdm  # It comes with the extras.

    with tqdm(total=total, desc=label, unit="page") as bar:
        yield bar.update


def url_list(urls: Iterable[str]) -> list[str]:
    """Each URL once, and without its login."""
    return list(dict.fromkeys(map(without_login, [urls] if isinstance(urls, str) else urls)))


def page_documents(page: Page, max_tokens: int | None) -> list[Document]:
    """The whole page or, with `max_tokens`, its sections. A section's `source` is the page's address."""
    if max_tokens is None:
        return [Document(without_payloads(page.markdown), described(page), 1, _id(page.url))]
    documents, is_html = [], page.html_links is not None
    for section in split_page(page.markdown, page.url, page.anchors, budget(max_tokens), is_html=is_html):
        metadata = {**described(page), "url": section.url, "source": page.url}
        documents.append(Document(section.text, metadata, 1, _id(f"{page.url} {section.name}")))
    return documents


def described(found: SearchResult | Page) -> dict[str, str]:
    """What a source and a document say of where their text is from."""
    rating = {"authority": found.authority} if isinstance(found, SearchResult) and found.authority else {}
    return {"url": found.url, "title": found.title, "date": found.date, **rating}


def _id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))
