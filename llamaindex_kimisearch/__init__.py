"""Kimi web search for LlamaIndex."""

try:
    import llama_index.core  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        'llamaindex_kimisearch needs LlamaIndex. Run `pip install "kimisearch[llamaindex]"` '
        'where kimisearch is installed, or `pip install ".[llamaindex]"` in a clone.'
    ) from error

from llamaindex_kimisearch._retriever import KimiSearchRetriever
from llamaindex_kimisearch._tools import KimiFetchTool, KimiSearchTool, KimiSearchToolSpec

__all__ = ["KimiFetchTool", "KimiSearchRetriever", "KimiSearchTool", "KimiSearchToolSpec"]
