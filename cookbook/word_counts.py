"""A stand-in for an embedding model, in both frameworks. Texts are near if they have the same words."""

import re
from zlib import crc32

from langchain_core.embeddings import Embeddings
from llama_index.core.embeddings import BaseEmbedding

DIMENSIONS = 1024
WORD = re.compile(r"[a-z]{3,}")


def word_counts(text: str) -> list[float]:
    vector = [0.0] * DIMENSIONS
    for word in WORD.findall(text.lower()):
        vector[crc32(word.encode()) % DIMENSIONS] += 1
    return vector


class LangChainWordCounts(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [word_counts(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return word_counts(text)


class LlamaIndexWordCounts(BaseEmbedding):
    def _get_text_embedding(self, text: str) -> list[float]:
        return word_counts(text)

    def _get_query_embedding(self, query: str) -> list[float]:
        return word_counts(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return word_counts(query)
