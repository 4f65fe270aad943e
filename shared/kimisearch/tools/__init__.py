"""The tools, the retriever and the loader without any framework.

The LangChain and LlamaIndex packages are thin adapters over this one, and another framework's can be too.
"""

from kimisearch._citations.check import Citation, check_citations
from kimisearch._render.repeats import skip_repeats
from kimisearch._search.arguments import DEFAULT_LIMIT
from kimisearch._settings.options import hidden
from kimisearch._settings.resolve import ApiKey
from kimisearch._text import DEFAULT_MAX_TOKENS
from kimisearch._urls.url import without_login
from kimisearch.tools._documents import Document, Loader, Retriever, url_list
from kimisearch.tools._known_urls import KnownUrls
from kimisearch.tools._options import client_for, crawling_client, refuse_unknown, with_key
from kimisearch.tools._refresh.target import RefreshReport, RefreshTarget
from kimisearch.tools._schemas import is_default_schema
from kimisearch.tools._sites import DEFAULT_SITE_LIMIT, SiteLoader, SiteStatus
from kimisearch.tools._tools import CrawlTool, FetchTool, Observation, SearchTool, Tool

__all__ = [
    "DEFAULT_LIMIT",
    "DEFAULT_MAX_TOKENS",
    "DEFAULT_SITE_LIMIT",
    "ApiKey",
    "Citation",
    "CrawlTool",
    "Document",
    "FetchTool",
    "KnownUrls",
    "Loader",
    "Observation",
    "RefreshReport",
    "RefreshTarget",
    "Retriever",
    "SearchTool",
    "SiteLoader",
    "SiteStatus",
    "Tool",
    "check_citations",
    "client_for",
    "crawling_client",
    "hidden",
    "is_default_schema",
    "refuse_unknown",
    "skip_repeats",
    "url_list",
    "with_key",
    "without_login",
]
