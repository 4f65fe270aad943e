"""Web search through Kimi (Moonshot AI), for LangChain, LlamaIndex and plain Python."""

from typing import TYPE_CHECKING

from kimisearch._exceptions import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    KimiSearchError,
    QuotaExceededError,
    RateLimitError,
    ServiceError,
    UnreadablePageError,
)
from kimisearch._version import __version__

if TYPE_CHECKING:
    from kimisearch._client.client import KimiSearchClient
    from kimisearch._client.usage import Usage
    from kimisearch._fetcher.fetcher import LocalFetcher
    from kimisearch._http.messages import Limit, Reply, Request
    from kimisearch._models import Link, Page, SearchResponse, SiteMap
    from kimisearch._providers.base import Provider
    from kimisearch._search.arguments import Search
    from kimisearch._search.filters import SearchFilters
    from kimisearch._search.result import SearchResult

__all__ = [
    "AuthenticationError",
    "ConfigurationError",
    "InvalidRequestError",
    "KimiSearchClient",
    "KimiSearchError",
    "Limit",
    "Link",
    "LocalFetcher",
    "Page",
    "Provider",
    "QuotaExceededError",
    "RateLimitError",
    "Reply",
    "Request",
    "Search",
    "SearchFilters",
    "SearchResponse",
    "SearchResult",
    "ServiceError",
    "SiteMap",
    "UnreadablePageError",
    "Usage",
    "__version__",
]

# These load pydantic and httpx, which `kimisearch --help` should not wait for.
_ON_FIRST_USE = {
    "KimiSearchClient": "_client.client",
    "Limit": "_http.messages",
    "Link": "_models",
    "LocalFetcher": "_fetcher.fetcher",
    "Page": "_models",
    "Provider": "_providers.base",
    "Reply": "_http.messages",
    "Request": "_http.messages",
    "Search": "_search.arguments",
    "SearchFilters": "_search.filters",
    "SearchResponse": "_models",
    "SearchResult": "_search.result",
    "SiteMap": "_models",
    "Usage": "_client.usage",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)


def __dir__() -> list[str]:
    return __all__
