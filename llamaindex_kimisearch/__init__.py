"""Kimi web search for LlamaIndex."""

try:
    import llama_index.core  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        'llamaindex_kimisearch needs LlamaIndex. Run `pip install "kimisearch[llamaindex]"` '
        'where kimisearch is installed, or `pip install ".[llamaindex]"` in a clone.'
    ) from error

from llamaindex_kimisearch._citations import check_response
from llamaindex_kimisearch._documents import KimiPageReader, KimiSearchRetriever, KimiSiteReader
from llamaindex_kimisearch._known_urls import KnownUrlsGuard
from llamaindex_kimisearch._spec import KimiSearchToolSpec
from llamaindex_kimisearch._tools import KimiCrawlTool, KimiFetchTool, KimiSearchTool

__all__ = [
    "KimiCrawlTool",
    "KimiFetchTool",
    "KimiPageReader",
    "KimiSearchRetriever",
    "KimiSearchTool",
    "KimiSearchToolSpec",
    "KimiSiteReader",
    "KnownUrlsGuard",
    "check_response",
]
