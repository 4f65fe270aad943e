"""Tavily's Search and Extract, with a key or in its keyless mode."""

from collections.abc import Mapping, Sequence
from copy import copy
from datetime import timedelta
from typing import Any, Self

from kimisearch._dates import iso_date
from kimisearch._document.inline import title_of
from kimisearch._exceptions import (
    AuthenticationError,
    ConfigurationError,
    KimiSearchError,
    NotInPlanError,
    QuotaExceededError,
    RateLimitError,
    UnreadablePageError,
)
from kimisearch._http.messages import Limit, Reply, Request
from kimisearch._models import Page
from kimisearch._providers import moonshot
from kimisearch._providers.base import KeyCheck, Provider, Row, Rule, Setup, by_sites, rows
from kimisearch._search.arguments import Search
from kimisearch._search.filters import SearchFilters
from kimisearch._text import one_line

_SEARCH, _EXTRACT, _USAGE = "/search", "/extract", "/usage"
_MAX_SITES, _MAX_EXCLUDED_SITES = 300, 150
_EXTRACT_TIMEOUT = 30  # Seconds, as Tavily's SDK allows.
_CREDIT = 0.008  # US dollars, at the pay-as-you-go price.
_LONGEST_REASON = 120  # Characters.
_BAD_INPUT = (400, 422)
_NO_DATES = "Tavily refuses to give the dates of results."
_GET_A_KEY = "Get a free key at app.tavily.com, and set TAVILY_API_KEY."
_KEYLESS_LIMIT = f"Tavily's keyless limit is reached. {_GET_A_KEY}"


class Tavily(Provider):
    name = "tavily"
    base_url = "https://api.tavily.com"
    has_pages = True
    filters_dates = False  # Its bounds let undated pages of any age through, unless a beta option works.
    filters_sites = True
    _prices: Sequence[tuple[str, float]] = ((_SEARCH, _CREDIT), (_EXTRACT, _CREDIT / 5))
    asks_for_dates = True
    refusal_of_dates = b"published_date"  # What the body of one holds.
    rules: Sequence[Rule] = (
        Rule([432], "", QuotaExceededError, "The credits of the Tavily plan or key are used up. Add more."),
        Rule([433], "", QuotaExceededError, "Tavily's pay-as-you-go limit is reached. Raise it."),
    )

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        if key and key.startswith(moonshot.KEY_PREFIX):
            raise ConfigurationError(
                "The key looks like Kimi's, so it is not sent to Tavily. Give a Tavily key, or none."
            )
        return super().headers(key, call_id)

    def split(self, search: Search) -> Sequence[Search]:
        return by_sites(search, lambda sites: len(sites) <= _MAX_SITES)

    def search_request(self, search: Search) -> Request:
        body: dict[str, object] = {"query": search.query, "max_results": search.limit}
        if search.include_content:
            body["include_raw_content"] = "markdown"
        if self.asks_for_dates:
            body["include_published_date"] = True
            if search.filters.after or search.filters.before:
                body["filter_by_published_date"] = True
        return Request("POST", _SEARCH, json=body | _filter_options(search.filters))

    def on_a_lower_plan(self) -> Self | None:
        lower = copy(self)
        lower.asks_for_dates = False
        return lower if self.asks_for_dates else None

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        asked_for_dates = self.asks_for_dates and request.path == _SEARCH
        if asked_for_dates and reply.status in _BAD_INPUT and self.refusal_of_dates in reply.body:
            return NotInPlanError(_NO_DATES)
        return super().error(reply, request)

    def read_search(self, reply: Reply) -> list[Row]:
        return [_result(row) for row in rows(reply.json()["results"])]

    def fetch_request(self, url: str) -> Request:
        body = {"urls": [url], "format": "markdown", "timeout": _EXTRACT_TIMEOUT}
        return Request("POST", _EXTRACT, json=body)

    def read_page(self, reply: Reply, url: str) -> Page:
        body = reply.json()
        if not body.keys() & {"results", "failed_results"}:
            raise TypeError("not an extraction")
        for row in rows(body.get("results")):
            if (text := row.get("raw_content") or "").strip():
                title = row.get("title") or title_of(text)
                return Page(url=row.get("url") or url, title=title, markdown=text)
        reasons = (str(row["error"]) for row in rows(body.get("failed_results")) if row.get("error"))
        reason = one_line(next(reasons, "it found no text"), _LONGEST_REASON)
        raise UnreadablePageError(f"Tavily could not read this page ({reason}). Use another source.")

    def quota(self, request: Request) -> str:
        return _USAGE if request.path == _USAGE else ""

    def bills(self, reply: Reply, *, is_empty: bool) -> bool:
        """A search takes a credit even if it finds nothing, and a page that could not be read is free."""
        return not is_empty or (reply.status == 200 and "query" in _fields(reply))


class KeylessTavily(Tavily):
    _prices = ()
    refusal_of_dates = b""  # This mode's wording is not known, and it costs nothing to ask again.
    rules = (
        Rule([401, 403], "", AuthenticationError, f"Tavily does not serve this without a key. {_GET_A_KEY}"),
        Rule([429], "", RateLimitError, _KEYLESS_LIMIT, True),
        Rule([402, 432, 433], "", QuotaExceededError, f"Tavily's keyless quota is used up. {_GET_A_KEY}"),
    )

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        return {"X-Tavily-Access-Mode": "keyless"}

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        if reply.status >= 400 and _keyless_wait(reply):  # The SDK, too, goes by the body and not the status.
            return RateLimitError(_KEYLESS_LIMIT, transient=True)
        return super().error(reply, request)

    def limit(self, reply: Reply) -> Limit:
        return Limit(wait=_keyless_wait(reply) or reply.retry_after)


def _filter_options(filters: SearchFilters) -> dict[str, object]:
    """The client enforces the sites that do not fit."""
    options: dict[str, object] = {}
    if 0 < len(filters.sites) <= _MAX_SITES:
        options["include_domains"] = filters.sites
    if filters.exclude_sites:
        options["exclude_domains"] = filters.exclude_sites[:_MAX_EXCLUDED_SITES]
    if filters.after:
        options["start_date"] = filters.after.isoformat()
    if end := filters.before:
        if end == filters.after:  # Tavily refuses a range that starts and ends on one day.
            end += timedelta(days=1)
        options["end_date"] = end.isoformat()
    return options


def _result(row: dict[str, Any]) -> Row:
    return {
        "title": row.get("title"),
        "url": row.get("url"),
        "snippet": row.get("content"),
        "content": row.get("raw_content"),
        "date": iso_date(str(row.get("published_date"))),  # Such as "Tue, 06 Jan 2026 17:00:00 GMT".
    }


def _fields(reply: Reply) -> dict[str, Any]:
    """The reply's JSON object, or nothing if it is not one."""
    try:
        body = reply.json()
    except (ValueError, RecursionError, KimiSearchError):
        return {}
    return body if isinstance(body, dict) else {}


def _keyless_wait(reply: Reply) -> float:
    """The seconds that a keyless refusal asks us to wait, or 0."""
    match _fields(reply):
        case {"error": {"retry_after_seconds": int(seconds) | float(seconds)}} if seconds > 0:
            return seconds
    return 0


def _read_usage(reply: Reply) -> str:
    account = reply.json()["account"]
    used, limit = account.get("plan_usage"), account.get("plan_limit")
    if isinstance(used, int | float) and isinstance(limit, int | float):
        return f"The key works, and {used} of the plan's {limit} credits are used."
    return "The key works."


SETUP = Setup(
    Tavily.name,
    Tavily,
    key_variable="TAVILY_API_KEY",
    key_prefix="tvly-",
    key_advice=_GET_A_KEY,
    key_check=KeyCheck(Request("GET", _USAGE), _read_usage),
    keyless=KeylessTavily(),
)
