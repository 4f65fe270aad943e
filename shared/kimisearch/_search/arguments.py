"""Checking the arguments of a call, which often come from a model and are typed loosely."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter

from kimisearch._exceptions import ConfigurationError, InvalidRequestError
from kimisearch._search.filters import SearchFilters
from kimisearch._text import clean
from kimisearch._urls.url import MAX_URL, Url, parse_url, without_logins

DEFAULT_LIMIT = 5
MAX_LIMIT = 20
MAX_QUERY = 2000
MAX_REQUESTS = 10
"""The most requests into which one search is split to name all its sites."""
DEFAULT_PAGES = 20
MAX_PAGES = 50
"""For one question to a site."""

_NO_FILTERS = SearchFilters()
_INTEGER = TypeAdapter(int)
_BOOLEAN = TypeAdapter(bool)


@dataclass(frozen=True)
class Search:
    """One checked search, as a provider receives it."""

    query: str
    limit: int = DEFAULT_LIMIT
    include_content: bool = False
    filters: SearchFilters = _NO_FILTERS
    named_sites: tuple[str, ...] = ()
    """Those of `filters.sites` that the query named with `site:`."""
    notes: tuple[str, ...] = ()
    """What the model should know about how its operators were read."""
    page: int = 1
    """Which page of results, for a provider that has them."""


def check_search(query: object, limit: object, include_content: object, filters: object) -> Search:
    query, filters = check_query(query), check_filters(filters)
    return Search(query, check_limit(limit), check_include_content(include_content), filters)


def check_query(query: object) -> str:
    allowed = f"query must be text of 1 to {MAX_QUERY:,} characters"
    if type(query) in (int, float):
        query = str(query)
    if not isinstance(query, str):
        raise InvalidRequestError(f"{allowed}, not {'missing' if query is None else type(query).__name__}.")
    if len(query) > MAX_QUERY:
        raise InvalidRequestError(f"{allowed}; this one has {len(query):,}. Shorten it to the key terms.")
    if not (text := clean(query).strip()):
        raise InvalidRequestError(f"{allowed}; this one is empty.")
    return without_logins(text)


def check_limit(limit: object, name: str = "limit") -> int:
    return check_count(limit, name, MAX_LIMIT)


def check_pages(limit: object) -> int:
    return check_count(limit, "limit", MAX_PAGES)


def check_count(value: object, name: str, most: int | None = None) -> int:
    with suppress(ValueError):
        count = _INTEGER.validate_python(value)
        if not isinstance(value, bool) and 1 <= count <= (most or count):
            return count
    upper = f"to {most}" if most else "up"
    raise InvalidRequestError(f"{name} must be a whole number from 1 {upper}, not {value!r:.40}.")


def check_include_content(value: object) -> bool:
    with suppress(ValueError):
        return _BOOLEAN.validate_python(value.strip() if isinstance(value, str) else value)
    raise InvalidRequestError(f"include_content must be true or false, not {value!r:.40}.")


def check_filters(filters: object) -> SearchFilters:
    if not isinstance(filters, SearchFilters | None):
        raise ConfigurationError(f"filters must be a SearchFilters, not {type(filters).__name__}.")
    return filters or _NO_FILTERS


def check_url(url: object) -> Url:
    if isinstance(url, str) and len(url) <= MAX_URL:
        text = clean(url).strip()
        if "\n" not in text and (parsed := parse_url(text)):
            return parsed
    raise InvalidRequestError(
        f"url must be one address that starts with http:// or https://, of at most {MAX_URL:,} characters."
    )
