"""The retriever."""

import uuid

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from kimisearch import KimiSearchClient, SearchFilters
from kimisearch.tools import DEFAULT_LIMIT, DEFAULT_MAX_TOKENS, ApiKey, Document, Retriever, client_for


class KimiSearchRetriever(BaseRetriever):
    """One scored node a result, with `url`, `title` and `date` in its metadata.

    The nodes share `max_tokens`. With `include_content=False` they hold only the snippets.
    The other options are those of `KimiSearchTool`.
    """

    def __init__(
        self,
        *,
        api_key: ApiKey | None = None,
        client: KimiSearchClient | None = None,
        similarity_top_k: int = DEFAULT_LIMIT,
        max_tokens: int | None = DEFAULT_MAX_TOKENS,
        include_content: bool = True,
        filters: SearchFilters | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self._core = Retriever(
            client_for(client, api_key), similarity_top_k, max_tokens, include_content, filters
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, self._core.retrieve(query_bundle.query_str)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, await self._core.aretrieve(query_bundle.query_str)))


def _node(found: Document) -> NodeWithScore:
    # LlamaIndex merges nodes that have one id, and two results can have one URL.
    node_id = uuid.uuid5(uuid.NAMESPACE_URL, f"{found.metadata['url']} {found.score} {found.text}")
    return NodeWithScore(
        node=TextNode(id_=str(node_id), text=found.text, metadata=found.metadata), score=found.score
    )
