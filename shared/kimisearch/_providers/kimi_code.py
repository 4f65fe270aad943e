"""Kimi Code: the subscription endpoint that Kimi CLI uses. It has no API reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kimisearch._exceptions import (
    AuthenticationError,
    KimiSearchError,
    PageFailedError,
    QuotaExceededError,
    RateLimitError,
    RiskControlError,
    ServiceError,
    UnreadablePageError,
    UnsafeRequestError,
)
from kimisearch._http.messages import Limit, Reply, Request
from kimisearch._models import Page
from kimisearch._providers.base import Provider, Row, Rule, Setup, rows
from kimisearch._providers.moonshot import PAGE_FAILED, REFUSED_QUERY
from kimisearch._search.arguments import MAX_LIMIT, Search
from kimisearch._search.result import SearchResult

KEY_PREFIX = "sk-kimi-"
_TERMS = (
    "Kimi Code's terms allow personal, interactive use only, so for scripts, batches and products "
    "use a key from the Kimi Open Platform."
)

_NOT_FOUND = "requested resource or content was not found"
_SPENT = "The Kimi Code plan's quota is used up. Wait for it to renew, or use a Kimi Open Platform key."
_BUSY = "Kimi Code refuses our requests as too many. Try again later."
_UNVERIFIED = "Kimi Code could not verify the membership. Try again later and, if this lasts, renew the plan."
_BAD_KEY = (
    'Kimi Code does not accept the key or login. Renew it, check its region ("cn" for kimi.com, '
    '"global" for kimi.ai), or use provider="moonshot" for a Kimi Open Platform key.'
)
_RISK_CONTROL = (
    "Kimi Code's risk control has limited this account for too many requests at once. Stop: trying again "
    f"will not help. The account's owner can appeal to Kimi's support. {_TERMS}"
)
_READ_MORE = "Read more"  # How the service ends a snippet that it sends in place of the page.
_ANY = range(400, 600)  # The service has moved its errors between statuses, so the message decides.


@dataclass(frozen=True)
class KimiCode(Provider):
    search_path: str = "/search"
    """Empty when the address is a whole endpoint, as a Kimi CLI's can be. Such a one has no fetch."""

    name = "kimi-code"
    has_pages = True
    rules = (
        Rule([401], "", AuthenticationError, _BAD_KEY),
        Rule(_ANY, "verify your membership", AuthenticationError, _UNVERIFIED, True),
        Rule(_ANY, "concurrent request limit", RiskControlError, _RISK_CONTROL),
        Rule(_ANY, "blocked for safety reasons", UnsafeRequestError, REFUSED_QUERY),
        Rule(_ANY, "usage limit", QuotaExceededError, _SPENT),
        Rule(_ANY, "credit balance is insufficient", QuotaExceededError, _SPENT),
        Rule(_ANY, "extra usage", QuotaExceededError, _SPENT),
        Rule(_ANY, "access_terminated_error", AuthenticationError, f"Kimi Code has ended access. {_TERMS}"),
        Rule([403], "too many requests", RateLimitError, _BUSY, True),
        Rule([404], _NOT_FOUND, UnreadablePageError, "The page was not found. Check the URL."),
        Rule([500], "unauthenticated", AuthenticationError, "The account is disabled. Ask Kimi's support."),
    )

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        return {**super().headers(key, call_id), "X-Msh-Tool-Call-Id": call_id}

    def search_request(self, search: Search) -> Request:
        body: dict[str, object] = {
            "text_query": search.query,
            "limit": search.limit,
            "enable_page_crawling": search.include_content,
            "timeout_seconds": 30,
        }
        if not search.include_content:
            body["search_mode"] = "links"
        return Request("POST", self.search_path, json=body)

    def scope(self, search: Search) -> Search:
        # The service has been seen to ignore the limit and the crawl flag, and never sees the filters.
        return Search(search.query, MAX_LIMIT, include_content=True)

    def read_search(self, reply: Reply) -> Sequence[Row]:
        if reply.status == 404 or (body := reply.json()) == {}:
            return []
        return rows(body["search_results"])

    def lacks_its_page(self, result: SearchResult, base_url: str) -> bool:
        is_short = len(result.content) <= 2 * (len(result.snippet) + len(_READ_MORE))
        is_a_teaser = is_short and result.content.rstrip().endswith(_READ_MORE)
        return is_a_teaser or super().lacks_its_page(result, base_url)

    @property
    def can_fetch(self) -> bool:
        return bool(self.search_path)

    def fetch_request(self, url: str) -> Request | None:
        request = Request("POST", "/fetch", json={"url": url}, headers={"Accept": "text/markdown"})
        return request if self.can_fetch else None

    def read_page(self, reply: Reply, url: str) -> Page:
        kind = reply.headers.get("content-type", "")
        if "markdown" not in kind and (_is_web_page(reply) or "json" in kind):
            raise TypeError("not Markdown")
        return super().read_page(reply, url)

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        error, query = super().error(reply, request), request.json.get("text_query")
        if error is None or (reply.status == 404 and query and _NOT_FOUND in reply.complaint.lower()):
            return None
        if reply.status == 403 and _is_web_page(reply):
            return ServiceError(
                "A firewall in front of Kimi Code blocks this network, as it does many hosting providers. "
                "Use another network, or the Kimi Open Platform."
            )
        is_the_pages_fault = not query and "failed to process the request" in reply.complaint.lower()
        if reply.status == 500 and error.transient and is_the_pages_fault:
            return PageFailedError(PAGE_FAILED, transient=True)
        return error

    def quota(self, request: Request) -> str:
        return request.path

    def limit(self, reply: Reply) -> Limit | None:
        return None if "overloaded" in reply.complaint.lower() else Limit(wait=reply.retry_after)


def _is_web_page(reply: Reply) -> bool:
    return reply.is_html or "html" in reply.headers.get("content-type", "")


def at_endpoint(url: str) -> tuple[KimiCode, str]:
    """The provider and its base address for a Kimi CLI's setting, which is the whole search endpoint."""
    base_url = url.removesuffix("/search")
    return KimiCode(search_path=url.removeprefix(base_url)), base_url


SETUP = Setup(
    KimiCode.name,
    KimiCode,
    key_variable="KIMI_CODE_API_KEY",
    needs_key=True,
    key_advice=f"Its keys come from the Kimi Code console, and start with {KEY_PREFIX}.",
    address_variables=("KIMI_CODE_BASE_URL",),
    regions={"cn": "https://api.kimi.com/coding/v1", "global": "https://api.kimi.ai/coding/v1"},
    terms=_TERMS,
)
