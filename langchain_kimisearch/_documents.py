"""The retriever and the loader."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any

from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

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
    """Loads whole pages for an index, at once and in order, with `source`, `url`, `title` and `date`."""

    def __init__(
        self,
        urls: Iterable[str],
        *,
        api_key: tools.ApiKey | None = None,
        client: KimiSearchClient | None = None,
        show_progress: bool = False,
        **unknown: Any,
    ) -> None:
        api_key = tools.hidden(api_key)
        self._loader = tools.Loader(tools.client_for(client, api_key), show_progress)
        tools.refuse_unknown(unknown)
        self.urls = [urls] if isinstance(urls, str) else list(urls)

    @property
    def failures(self) -> dict[str, KimiSearchError]:
        """The error of each URL that the last load left out."""
        return self._loader.failures

    def lazy_load(self) -> Iterator[Document]:
        return map(_document, self._loader.load(self.urls))

    async def alazy_load(self) -> AsyncIterator[Document]:
        async for found in self._loader.aload(self.urls):
            yield _document(found)


def _document(found: tools.Document, **more: float) -> Document:
    return Document(
        found.text, id=found.id, metadata={"source": found.metadata["url"], **found.metadata, **more}
    )
