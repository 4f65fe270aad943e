"""A SearXNG instance, usually the user's own."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any
from urllib.parse import urlsplit

from kimisearch._dates import iso_date
from kimisearch._exceptions import (
    AuthenticationError,
    ConfigurationError,
    KimiSearchError,
    RateLimitError,
    ServiceError,
)
from kimisearch._http.messages import Reply, Request
from kimisearch._models import SearchResponse
from kimisearch._providers.base import Provider, Row, Rule, Setup, by_sites, rows, with_sites
from kimisearch._search.arguments import MAX_LIMIT, MAX_REQUESTS, Search
from kimisearch._search.result import SearchResult

# !wp picks an engine, !!g redirects, :fr picks a language, and <100 sets a time-out.
_COMMAND = re.compile(r'(?<!\S)(?:(?:[!:]\w|!!)[^\s"]*+|<\d++)(?!\S)')
_TIMED_ENGINE = re.compile(r"(?:^|,)\s*+total_\d++_([^;,]++)")
_TOTAL_TIME = re.compile(r"(?:^|,)\s*+total;")
# These answer when every engine that searches the web is blocked.
_REFERENCE_ENGINES = frozenset(
    ["wikipedia", "wikidata", "ddg definitions", "currency", "dictzone", "lingva", "mymemory translated"]
)
_NO_ENGINE = "[SearXNG asked none of its engines. Drop any dates, or change the query's first word.]"
_WANTS_A_LOGIN = (
    "SearXNG takes no key, so a proxy in front of it wants a login. "
    'Give it as headers={"Authorization": "Basic ..."}.'
)
_NO_JSON = "This SearXNG has JSON output turned off. Add json to search.formats in its settings.yml."
_MOST_ABOUT_FAILURES = 200  # Characters.
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_NOT_PLAIN = re.compile(r"[^\w ,:-]+")


@dataclass(frozen=True)
class SearXNG(Provider):
    name = "searxng"
    filters_sites = True
    has_result_pages = True
    _prices = ()
    rules = (
        Rule([401], "", AuthenticationError, _WANTS_A_LOGIN),
        Rule([403], "", ConfigurationError, _NO_JSON),
    )

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        return {}  # It takes no key, so one that was given is meant for another service.

    def split(self, search: Search) -> Sequence[Search]:
        # Not every engine understands OR, so each site gets a request of its own as far as they go.
        most = math.ceil(len(search.filters.sites) / MAX_REQUESTS)
        return by_sites(search, lambda sites: len(sites) <= most)

    def search_request(self, search: Search) -> Request:
        words = _COMMAND.sub(lambda command: command[0].lstrip("!:<"), search.query)
        params: dict[str, str | int] = {"q": with_sites(words, search.filters.sites), "format": "json"}
        if time_range := _time_range(search):
            params["time_range"] = time_range
        if search.page > 1:
            params["pageno"] = search.page
        return Request("GET", "/search", params=params)

    def keeps_to_recent(self, search: Search) -> bool:
        return bool(_time_range(search)) and (search.filters.before or date.max) >= date.today()

    def scope(self, search: Search) -> Search:
        return replace(search, limit=MAX_LIMIT, include_content=True)

    def read_search(self, reply: Reply) -> Sequence[Row]:
        body = reply.json()
        found = [_hit(row) for row in rows(body["results"]) if row.get("url")]
        if not found and _is_an_outage(_failures(body), _answered(reply)):
            raise ServiceError(f"SearXNG's engines did not answer ({_unresponsive(body)}). Try again later.")
        return found

    def note(self, reply: Reply, results: Sequence[SearchResult]) -> str:
        answered = _answered(reply)
        if results and (answered is None or answered - _REFERENCE_ENGINES):
            return ""
        body = reply.json()
        if _failures(body):
            return f"[Not all of SearXNG's engines answered ({_unresponsive(body)}).]"
        return _NO_ENGINE if answered == set() and not results else ""

    def revise_response(self, response: SearchResponse, search: Search, base_url: str) -> SearchResponse:
        is_past_the_end = response.note == _NO_ENGINE and search.page > 1  # No engine has later pages.
        return response.model_copy(update={"note": ""}) if is_past_the_end else response

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        if reply.status == 429 and not reply.retry_after:
            return RateLimitError(
                "This SearXNG's limiter turns programs away, and waiting will not help. Its owner must set "
                "server.limiter to false in settings.yml, or add this machine to pass_ip in limiter.toml."
            )
        return super().error(reply, request)


def _time_range(search: Search) -> str:
    """The shortest of SearXNG's periods that reaches back to `after`."""
    if search.filters.after is None:
        return ""
    age = (date.today() - search.filters.after).days
    return next((name for name, days in _DAYS.items() if age <= days), "")


def _hit(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "title": row.get("title"),
        "url": row["url"],
        "snippet": row.get("content"),
        "date": iso_date(str(row.get("publishedDate"))),
    }


def _answered(reply: Reply) -> set[str] | None:
    """The engines that answered, even with nothing, or None if a proxy has dropped the header that tells."""
    timing = reply.headers.get("server-timing", "")
    engines = {name.strip() for name in _TIMED_ENGINE.findall(timing)}
    return engines if engines or _TOTAL_TIME.search(timing) else None


def _failures(body: dict[str, Any]) -> dict[str, str]:
    """Each engine that failed, and why."""
    entries = (one if isinstance(one, list) else [one] for one in body.get("unresponsive_engines") or ())
    return {str(engine): ": ".join(map(str, reasons)) for engine, *reasons in entries}


def _is_an_outage(failures: Mapping[str, str], answered: set[str] | None) -> bool:
    """Whether nothing was found because engines failed, and not because there is nothing."""
    if answered is None:
        return len(failures) > 1
    failed, working = set(failures), answered - set(failures)
    if not working:
        return bool(failed)
    return bool(failed - _REFERENCE_ENGINES) and not working - _REFERENCE_ENGINES


def _unresponsive(body: dict[str, Any]) -> str:
    """The failures in words: "bing: CAPTCHA"."""
    engines = (f"{engine}: {why}" if why else engine for engine, why in _failures(body).items())
    return _NOT_PLAIN.sub("", ", ".join(engines))[:_MOST_ABOUT_FAILURES]


def _base_of(url: str) -> str:
    """People paste the address of the results page."""
    return url.removesuffix("/search") if urlsplit(url).path else url


SETUP = Setup(SearXNG.name, SearXNG, address_variables=("SEARXNG_URL",), base_of=_base_of)
