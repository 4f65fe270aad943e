"""Kimi web search for LangChain."""

try:
    import langchain_core  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        'langchain_kimisearch needs LangChain. Run `pip install "kimisearch[langchain]"` '
        'where kimisearch is installed, or `pip install ".[langchain]"` in a clone.'
    ) from error

from langchain_kimisearch._documents import KimiPageLoader, KimiSearchRetriever, KimiSiteLoader
from langchain_kimisearch._tools import KimiCrawlTool, KimiFetchTool, KimiSearchTool

__all__ = [
    "KimiCrawlTool",
    "KimiFetchTool",
    "KimiPageLoader",
    "KimiSearchRetriever",
    "KimiSearchTool",
    "KimiSiteLoader",
]
