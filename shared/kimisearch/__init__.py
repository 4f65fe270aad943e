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

# The other names are found in these modules, lightest first. They load pydantic and httpx, which
# `kimisearch --help` should not wait for.
_ON_FIRST_USE = ("_models", "_providers.base", "_client.client")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{module}") for module in _ON_FIRST_USE)
        return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
