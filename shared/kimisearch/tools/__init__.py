"""The tools, the retriever and the loader without any framework.

The LangChain and LlamaIndex packages are thin adapters over this one, and another framework's can be too.
"""

from kimisearch._observation.budget import DEFAULT_MAX_TOKENS
from kimisearch._observation.repeats import skip_repeats
from kimisearch._search.arguments import DEFAULT_LIMIT
from kimisearch._settings.options import hidden
from kimisearch._settings.resolve import ApiKey
from kimisearch.tools._documents import Document, Loader, Retriever
from kimisearch.tools._options import client_for, refuse_unknown, with_key
from kimisearch.tools._schemas import is_default_schema
from kimisearch.tools._tools import FetchTool, Observation, SearchTool, Tool

__all__ = [
    "DEFAULT_LIMIT",
    "DEFAULT_MAX_TOKENS",
    "ApiKey",
    "Document",
    "FetchTool",
    "Loader",
    "Observation",
    "Retriever",
    "SearchTool",
    "Tool",
    "client_for",
    "hidden",
    "is_default_schema",
    "refuse_unknown",
    "skip_repeats",
    "with_key",
]
