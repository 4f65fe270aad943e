"""The Kimi Open Platform: the documented API, paid by the call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kimisearch._exceptions import (
    AuthenticationError,
    InvalidRequestError,
    KimiSearchError,
    PageFailedError,
    QuotaExceededError,
    UnreadablePageError,
    UnsafeRequestError,
)
from kimisearch._http.messages import Limit, Reply, Request
from kimisearch._models import Page
from kimisearch._providers.base import KeyCheck, Provider, Row, Rule, Setup, by_sites, paragraphs, rows
from kimisearch._search.arguments import Search

KEY_PREFIX = "sk-"
REFUSED_QUERY = "The service refuses this query or URL. The key is fine: reword it, or use another source."
PAGE_FAILED = "The service could not read this page. Try again later, or use another source."
_MAX_SITES = 5  # search_pro takes no more.
_SITE_FAILED = ("upstream_failed", "timeout")
_BAD_KEY = (
    "The Kimi Open Platform does not accept the key. Keys work in one place only: use "
    'region="global" for a key from platform.kimi.ai, region="cn" for one from platform.kimi.com, '
    'and provider="kimi-code" for a Kimi Code key.'
)
_NOT_OPEN = "This API is not open to the account. Ask Kimi's support for access, and check base_url."
_DENIED = "Access is denied. Add this machine's IP address to the account's allowlist, and check base_url."
_SPENT = "The account's balance is used up. Top it up in the Kimi console; trying again will not help."


@dataclass(frozen=True)
class Moonshot(Provider):
    pro: bool = False

    name = "moonshot"
    has_pages = True
    filters_dates = True
    filters_sites = True
    _prices = (("/tools/search", 0.002), ("/tools/search_pro", 0.003), ("/tools/fetch", 0.002))
    rules = (
        Rule([400], "content_filter", UnsafeRequestError, REFUSED_QUERY),
        Rule([400], "invalid_url", InvalidRequestError, "The service cannot use this URL. Check it."),
        Rule([401], "", AuthenticationError, _BAD_KEY),
        Rule([403], "security_risk", UnsafeRequestError, REFUSED_QUERY),
        Rule([403], "is not open", AuthenticationError, _NOT_OPEN),
        Rule([403], "permission_denied_error", AuthenticationError, _DENIED),
        Rule([403], "", AuthenticationError, "The account is inactive or suspended. See the Kimi console."),
        Rule([404], "markdown_not_found", UnreadablePageError, "The page has no text. Use another source."),
        Rule([429], "exceeded_current_quota_error", QuotaExceededError, _SPENT),
    )

    def _needs_pro(self, search: Search) -> bool:
        filters = search.filters
        return bool(filters.sites or filters.after or filters.before or (self.pro and search.include_content))

    def split(self, search: Search) -> Sequence[Search]:
        return by_sites(search, lambda sites: len(sites) <= _MAX_SITES)

    def search_request(self, search: Search) -> Request:
        body: dict[str, Any] = {"text_query": search.query, "limit": search.limit, "timeout_seconds": 30}
        if not self._needs_pro(search):
            return Request("POST", "/tools/search", json={**body, "include_content": search.include_content})
        filters = search.filters
        if 0 < len(filters.sites) <= _MAX_SITES:
            body["sites"] = list(filters.sites)
        if filters.after or filters.before:
            window = {"start": filters.after, "end": filters.before}
            body["time_window"] = {edge: day.isoformat() for edge, day in window.items() if day}
        return Request("POST", "/tools/search_pro", json=body)

    def scope(self, search: Search) -> Search:
        return replace(search, include_content=True) if self._needs_pro(search) else search

    def read_search(self, reply: Reply) -> list[Row]:
        return [{**row, "content": _content(row)} for row in rows(reply.json()["search_results"])]

    def fetch_request(self, url: str) -> Request:
        return Request("POST", "/tools/fetch", json={"url": url})

    def read_page(self, reply: Reply, url: str) -> Page:
        page = reply.json()
        if not page.keys() & {"url", "title", "markdown"}:
            raise TypeError("not a page")
        return Page(url=page.get("url") or url, title=page.get("title"), markdown=page.get("markdown"))

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        is_a_fetch = request.path == "/tools/fetch"
        if is_a_fetch and reply.status in (502, 504) and reply.complaint.startswith(_SITE_FAILED):
            return PageFailedError(PAGE_FAILED, transient=True)
        return super().error(reply, request)

    def quota(self, request: Request) -> str:
        return request.path

    def limit(self, reply: Reply) -> Limit | None:
        if "overloaded" in reply.complaint or "unavailable" in reply.complaint:
            return None
        reset = reply.seconds_until(reply.number("x-ratelimit-reset") or 0)
        wait = reply.retry_after or (reset if reset <= 60 else 0)  # The limit is by the second.
        return Limit(reply.number("x-ratelimit-limit"), "concurrency" in reply.complaint, wait)


def _content(row: dict[str, Any]) -> object:
    chunks = row.get("chunks")
    if chunks and isinstance(chunks, list):
        return paragraphs(chunk.get("text") for chunk in chunks if isinstance(chunk, dict))
    return row.get("text")


def _read_balance(reply: Reply) -> str:
    balance = float(reply.json()["data"]["available_balance"])
    verdict = f"The key works, and the balance is {balance:.2f}."
    return verdict if balance > 0 else f"{verdict} Top it up before you search."


SETUP = Setup(
    Moonshot.name,
    Moonshot,
    options=("pro",),
    key_variable="MOONSHOT_API_KEY",
    needs_key=True,
    key_advice="Open Platform keys come from platform.kimi.ai or, in China, platform.kimi.com.",
    key_check=KeyCheck(Request("GET", "/users/me/balance"), _read_balance),
    address_variables=("MOONSHOT_BASE_URL", "MOONSHOT_API_BASE"),
    regions={"global": "https://api.moonshot.ai/v1", "cn": "https://api.moonshot.cn/v1"},
)
