"""The retriever and the loaders."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import aclosing
from os import PathLike
from typing import Any

from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.vectorstores import VectorStore

from kimisearch import KimiSearchClient, KimiSearchError, tools
from langchain_kimisearch._connected import Connected


class KimiSearchRetriever(Connected, BaseRetriever):
    """One document a result, with `source`, `url`, `title`, `date` and `score` in its metadata."""

    model_config = Connected.model_config

    k: int = tools.DEFAULT_LIMIT
    """The number of results, 1 to 20. `invoke(query, k=...)` overrides it."""

    include_content: bool = True
    """Whether documents hold passages of the pages, or only the snippets."""

    def _apply_options(self) -> None:
        self._core(None)

    def _core(self, k: int | None) -> tools.Retriever:
        k = self.k if k is None else k
        return tools.Retriever(self.client, k, self.max_tokens, self.include_content, self.filters)

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any, k: int | None = None
    ) -> list[Document]:
        return [_document(found, score=found.score) for found in self._core(k).retrieve(query)]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any, k: int | None = None
    ) -> list[Document]:
        return [_document(found, score=found.score) for found in await self._core(k).aretrieve(query)]


class KimiPageLoader(BaseLoader):
    """Loads whole pages for an index, at once and in order, with `source`, `url`, `title` and `date`.

    With `max_tokens` it gives their sections, whose `source` is the page and whose `url` has the anchor.
    """

    def __init__(
        self,
        urls: Iterable[str],
        *,
        api_key: tools.ApiKey | None = None,
        client: KimiSearchClient | None = None,
        show_progress: bool = False,
        max_tokens: int | None = None,
        **unknown: Any,
    ) -> None:
        api_key = tools.hidden(api_key)
        self.urls = urls = tools.url_list(urls)
        self._loader = tools.Loader(tools.client_for(client, api_key), show_progress, max_tokens=max_tokens)
        tools.refuse_unknown(unknown)

    @property
    def failures(self) -> dict[str, KimiSearchError]:
        """The error of each URL that the last load left out."""
        return self._loader.failures

    def lazy_load(self) -> Iterator[Document]:
        return map(_document, self._loader.load(self.urls))

    async def alazy_load(self) -> AsyncIterator[Document]:
        async for found in self._loader.aload(self.urls):
            yield _document(found)


class KimiSiteLoader(tools.SiteStatus, BaseLoader):
    """Loads the pages of the site or the manual at `url`, each once. This machine reads them, with no key.

    Its options are those of `kimisearch.tools.SiteLoader`. By default, `client` has the local fetcher on.
    """

    def __init__(
        self,
        url: str,
        limit: int = tools.DEFAULT_SITE_LIMIT,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        obey_robots: bool = True,
        max_tokens: int | None = None,
        show_progress: bool = False,
        *,
        client: KimiSearchClient | None = None,
        **unknown: Any,
    ) -> None:
        self.url = url = tools.without_login(url)
        tools.refuse_unknown(unknown)
        self._loader = tools.SiteLoader(
            tools.crawling_client(client), limit, include, exclude, obey_robots, max_tokens, show_progress
        )
        super().__init__(self._loader)

    def lazy_load(self) -> Iterator[Document]:
        for found in self._loader.load(self.url):
            yield _document(found)

    async def alazy_load(self) -> AsyncIterator[Document]:
        async with aclosing(self._loader.aload(self.url)) as documents:
            async for found in documents:
                yield _document(found)

    def refresh(self, vector_store: VectorStore, file: str | PathLike[str]) -> tools.RefreshReport:
        """Make the store equal to the site. `file` remembers what was done, for the next time."""
        return self._loader.refresh(self.url, _Store(vector_store), file)

    async def arefresh(self, vector_store: VectorStore, file: str | PathLike[str]) -> tools.RefreshReport:
        return await self._loader.arefresh(self.url, _Store(vector_store), file)


class _Store(tools.RefreshTarget):
    def __init__(self, store: VectorStore) -> None:
        self._store = store

    def add(self, documents: list[tools.Document]) -> None:
        self._store.add_documents(list(map(_document, documents)), ids=[one.id for one in documents])

    def remove(self, ids: list[str]) -> None:
        self._store.delete(ids)

    def held(self, ids: list[str]) -> list[str]:
        return [str(document.id) for document in self._store.get_by_ids(ids)]


def _document(found: tools.Document, **more: float) -> Document:
    return Document(
        found.text, id=found.id, metadata={"source": found.metadata["url"], **found.metadata, **more}
    )
