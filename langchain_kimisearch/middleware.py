"""Middleware for `langchain.agents.create_agent`."""

from langchain_kimisearch._citations import CheckCitationsMiddleware
from langchain_kimisearch._known_urls import KnownUrlsMiddleware
from langchain_kimisearch._repeats import SkipRepeatsMiddleware

__all__ = ["CheckCitationsMiddleware", "KnownUrlsMiddleware", "SkipRepeatsMiddleware"]
