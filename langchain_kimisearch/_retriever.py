"""The retriever."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from kimisearch import SearchFilters, tools
from langchain_kimisearch._connected import Connected


class KimiSearchRetriever(BaseRetriever, Connected):
    """One document a result, with `source`, `url`, `title`, `date` and `score` in its metadata."""

    model_config = Connected.model_config

    k: int = tools.DEFAULT_LIMIT
    """The number of results, 1 to 20. `invoke(query, k=...)` overrides it."""

    include_content: bool = True
    """Whether documents hold passages of the pages, or only the snippets."""

    filters: SearchFilters | None = None
    """Sites and dates to keep to."""

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        self._core(None)  # Refuse bad options now, not at the first call.

    def _core(self, k: int | None) -> tools.Retriever:
        k = self.k if k is None else k
        return tools.Retriever(self.client, k, self.max_tokens, self.include_content, self.filters)

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any, k: int | None = None
    ) -> list[Document]:
        return list(map(_document, self._core(k).retrieve(query)))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any, k: int | None = None
    ) -> list[Document]:
        return list(map(_document, await self._core(k).aretrieve(query)))


def _document(found: tools.Document) -> Document:
    return Document(
        found.text, metadata={"source": found.metadata["url"], **found.metadata, "score": found.score}
    )
