"""The retriever and the readers."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.indices import VectorStoreIndex
from llama_index.core.indices.base import BaseIndex
from llama_index.core.readers.base import BaseReader
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import (
    Document,
    NodeRelationship,
    NodeWithScore,
    QueryBundle,
    RelatedNodeInfo,
    TextNode,
)

from kimisearch import KimiSearchClient, KimiSearchError, SearchFilters, tools

_OF_BASE_RETRIEVER = ("object_map", "objects", "verbose")
# A section's `url` says all that its `source` does.
_HIDDEN: Any = {"excluded_embed_metadata_keys": ["source"], "excluded_llm_metadata_keys": ["source"]}


class KimiSearchRetriever(BaseRetriever):
    """One scored node a result, with `url`, `title` and `date` in its metadata. Its `ref_doc_id` is the URL.

    The nodes share `max_tokens`. With `include_content=False` they hold only the snippets.
    The other options are those of `KimiSearchTool` and of any retriever.
    """

    def __init__(
        self,
        *,
        api_key: tools.ApiKey | None = None,
        client: KimiSearchClient | None = None,
        similarity_top_k: int = tools.DEFAULT_LIMIT,
        max_tokens: int | None = tools.DEFAULT_MAX_TOKENS,
        include_content: bool = True,
        filters: SearchFilters | None = None,
        callback_manager: CallbackManager | None = None,
        **options: Any,
    ) -> None:
        api_key = tools.hidden(api_key)
        self.client = tools.client_for(client, api_key)
        passed_on = {option: options.pop(option) for option in _OF_BASE_RETRIEVER if option in options}
        tools.refuse_unknown(options)
        super().__init__(callback_manager=callback_manager, **passed_on)
        self.similarity_top_k, self.max_tokens = similarity_top_k, max_tokens
        self.include_content, self.filters = include_content, filters
        self._core()  # Refuse bad options now, and not at the first call.

    def _core(self) -> tools.Retriever:
        return tools.Retriever(
            self.client, self.similarity_top_k, self.max_tokens, self.include_content, self.filters
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, self._core().retrieve(query_bundle.query_str)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, await self._core().aretrieve(query_bundle.query_str)))


class KimiPageReader(BaseReader):
    """Loads whole pages for an index, at once and in order. A document's id is its URL.

    With `max_tokens` it gives their sections, whose `source` is the page and whose `url` has the anchor.
    """

    def __init__(
        self,
        *,
        api_key: tools.ApiKey | None = None,
        client: KimiSearchClient | None = None,
        show_progress: bool = False,
        max_tokens: int | None = None,
        **unknown: Any,
    ) -> None:
        api_key = tools.hidden(api_key)
        self.client = tools.client_for(client, api_key)
        self.show_progress, self.max_tokens = show_progress, max_tokens
        tools.refuse_unknown(unknown)
        self.failures: dict[str, KimiSearchError] = {}
        """The error of each URL that the last load left out."""
        self._loader(show_progress)  # Refuse bad options now, and not at the first load.

    def lazy_load_data(self, urls: Iterable[str], show_progress: bool = False) -> Iterator[Document]:
        return map(_document, self._loader(show_progress).load(urls))

    async def alazy_load_data(self, urls: Iterable[str], show_progress: bool = False) -> list[Document]:
        return [_document(found) async for found in self._loader(show_progress).aload(urls)]

    aload_data = alazy_load_data

    def _loader(self, show_progress: bool) -> tools.Loader:
        loader = tools.Loader(self.client, show_progress or self.show_progress, max_tokens=self.max_tokens)
        self.failures = loader.failures
        return loader


class KimiSiteReader(tools.SiteStatus, BaseReader):
    """Loads the pages of a site, each once. This machine reads them, so it needs no key.

    Its options are those of `kimisearch.tools.SiteLoader`. By default, `client` has the local fetcher on.
    """

    def __init__(
        self,
        *,
        limit: int = tools.DEFAULT_SITE_LIMIT,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        obey_robots: bool = True,
        max_tokens: int | None = None,
        show_progress: bool = False,
        client: KimiSearchClient | None = None,
        **unknown: Any,
    ) -> None:
        tools.refuse_unknown(unknown)
        self._loader = tools.SiteLoader(
            tools.crawling_client(client), limit, include, exclude, obey_robots, max_tokens, show_progress
        )
        super().__init__(self._loader)

    def lazy_load_data(self, url: str, show_progress: bool = False) -> Iterator[Document]:
        for found in self._loader.load(url, show_progress=show_progress):
            yield _document(found)

    async def alazy_load_data(self, url: str, show_progress: bool = False) -> list[Document]:
        return [_document(found) async for found in self._loader.aload(url, show_progress=show_progress)]

    aload_data = alazy_load_data

    def refresh(self, url: str, index: BaseIndex[Any], file: str | PathLike[str]) -> tools.RefreshReport:
        """Make the index equal to the site. `file` remembers what was done, for the next time."""
        return self._loader.refresh(url, _Index(index), file)

    async def arefresh(
        self, url: str, index: BaseIndex[Any], file: str | PathLike[str]
    ) -> tools.RefreshReport:
        return await self._loader.arefresh(url, _Index(index), file)


class _Index(tools.RefreshTarget):
    """Each section is one node, which is its own source document. Every store can delete by that."""

    max_tokens = 1000  # The size of LlamaIndex's own chunks, since a whole page may be too long to embed.

    def __init__(self, index: BaseIndex[Any]) -> None:
        self._index = index

    def add(self, documents: list[tools.Document]) -> None:
        nodes = [
            TextNode(
                id_=found.id,
                text=found.text,
                metadata=found.metadata,
                relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=found.id)},
                **_HIDDEN,
            )
            for found in documents
        ]
        self._index.insert_nodes(nodes)

    def remove(self, ids: list[str]) -> None:
        for one in ids:
            self._index.delete_ref_doc(one, delete_from_docstore=True)

    def held(self, ids: list[str]) -> list[str]:
        if isinstance(self._index, VectorStoreIndex) and self._index.vector_store.stores_text:
            return [node.node_id for node in self._index.vector_store.get_nodes(ids)]
        return list(filter(self._index.docstore.document_exists, ids))


def _node(found: tools.Document) -> NodeWithScore:
    page = RelatedNodeInfo(node_id=found.metadata["url"], metadata=dict(found.metadata))
    node = TextNode(
        id_=found.id, text=found.text, metadata=found.metadata, relationships={NodeRelationship.SOURCE: page}
    )
    return NodeWithScore(node=node, score=found.score)


def _document(found: tools.Document) -> Document:
    if "source" not in found.metadata:
        return Document(id_=found.metadata["url"], text=found.text, metadata=found.metadata)
    return Document(id_=found.id, text=found.text, metadata=found.metadata, **_HIDDEN)
