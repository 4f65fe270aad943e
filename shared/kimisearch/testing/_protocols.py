"""What the two Kimi services and Kimi Code's OAuth server answer, quirks included."""

import secrets
import time
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from kimisearch._exceptions import ConfigurationError
from kimisearch._search.filters import SearchFilters
from kimisearch.testing._index import Index, as_row, best_paragraphs
from kimisearch.testing._server import Answer, RecordedRequest

BASES = {"moonshot": "/v1", "kimi-code": "/coding/v1"}
_KIMI_CODE_RESULTS = 20
_CHUNKS = 5


def error(status: int, kind: str, message: str, **headers: str) -> Answer:
    return Answer(status, {"error": {"type": kind, "message": message}}, headers)


_NOT_FOUND = error(404, "resource_not_found_error", "The requested resource or content was not found")
UNAUTHORIZED = {
    "moonshot": Answer(401),
    "kimi-code": error(401, "invalid_authentication_error", "The API Key is invalid or may have expired."),
}
_UNKNOWN_PATH = {
    "moonshot": error(403, "permission_denied_error", "permission denied"),
    "kimi-code": error(404, "resource_not_found_error", "method not found"),
}


def too_many(service: str, limit: int, reset: int) -> Answer:
    if service == "kimi-code":
        return error(429, "rate_limit_error", "We're receiving too many requests at the moment.")
    headers = {"Limit": limit, "Remaining": 0, "Reset": reset}
    named = {f"X-RateLimit-{name}": str(value) for name, value in headers.items()}
    return error(429, "rate_limited", "project qps limit exceeded", **named)


class _CodeSearch(BaseModel):
    text_query: Annotated[str, Field(min_length=1)]
    limit: Annotated[int, Field(ge=1, le=20)] = 5
    timeout_seconds: Annotated[int, Field(ge=1, le=60)] = 30
    search_mode: str = ""


class _Search(_CodeSearch):
    timeout_seconds: Annotated[int, Field(ge=1, le=60)]
    include_content: bool = False
    sites: Annotated[list[str], Field(max_length=5)] = []
    time_window: dict[Literal["start", "end"], Any] = {}


class _Fetch(BaseModel):
    url: Annotated[str, Field(pattern="(?i)^https?://")]


def _search(index: Index, body: object) -> Answer:
    asked = _Search.model_validate(body)
    rows = [
        as_row(page, asked.text_query, authority="", text=page.content if asked.include_content else "")
        for page in index.search(asked.text_query)[: asked.limit]
    ]
    return Answer(200, {"search_results": rows})


def _search_pro(index: Index, body: object) -> Answer:
    asked = _Search.model_validate(body)
    query, window = asked.text_query, asked.time_window
    filters = SearchFilters(sites=asked.sites, after=window.get("start"), before=window.get("end"))
    pages = [page for page in index.search(query) if filters.allows(page)]
    rows = []
    for page in pages[: asked.limit]:
        ranked = enumerate(best_paragraphs(page, query, _CHUNKS), 1)
        rows.append(as_row(page, query, chunks=[{"text": text, "score": 1 / n} for n, text in ranked]))
    return Answer(200, {"search_results": rows})


def _fetch(index: Index, body: object) -> Answer:
    if page := index.by_url.get(_Fetch.model_validate(body).url):
        return Answer(200, {"url": page.url, "title": page.title, "markdown": page.content})
    return error(404, "markdown_not_found", "no content could be extracted")


def _code_search(index: Index, body: object) -> Answer:
    """Whole pages unless links are asked for, whatever the limit and the crawl flag say. None is a 404."""
    asked = _CodeSearch.model_validate(body)
    rows = []
    for page in index.search(asked.text_query)[:_KIMI_CODE_RESULTS]:
        content = {} if asked.search_mode == "links" else {"content": page.content}
        rows.append(as_row(page, asked.text_query, **content))
    return Answer(200, {"search_results": rows}) if rows else _NOT_FOUND


def _code_fetch(index: Index, body: object) -> Answer:
    page = index.by_url.get(_Fetch.model_validate(body).url)
    return Answer(200, page.content, {"Content-Type": "text/markdown; charset=utf-8"}) if page else _NOT_FOUND


_ROUTES: dict[str, Callable[[Index, object], Answer]] = {
    "POST /v1/tools/search": _search,
    "POST /v1/tools/search_pro": _search_pro,
    "POST /v1/tools/fetch": _fetch,
    "GET /v1/users/me/balance": lambda index, body: Answer(200, {"data": {"available_balance": 10.0}}),
    "POST /coding/v1/search": _code_search,
    "POST /coding/v1/fetch": _code_fetch,
}


def serve(index: Index, service: str, request: RecordedRequest) -> Answer:
    if (route := _ROUTES.get(f"{request.method} {request.path}")) is None:
        return _UNKNOWN_PATH[service]
    try:
        return route(index, request.body)
    except (ValueError, ConfigurationError) as problem:
        return error(400, "invalid_request", str(problem))


class OAuth:
    """The device flow, and refresh tokens that work once."""

    def __init__(self) -> None:
        self.polls: list[str] = []
        """The errors that the next polls get, such as "slow_down". After them the login is approved."""
        self.lifetime = 900.0
        """The seconds that new access tokens last."""
        self.refreshes = 0
        """How many refreshes have succeeded."""
        self._access: dict[str, float] = {}
        self._unused: set[str] = set()  # Device codes and refresh tokens.

    def expire_access_tokens(self) -> None:
        self._access.clear()

    def revoke(self) -> None:
        """End every login."""
        self._access.clear()
        self._unused.clear()

    def accepts(self, token: str) -> bool:
        return self._access.get(token, 0) > time.time()

    def serve(self, request: RecordedRequest) -> Answer:
        form = request.body
        if not form.get("client_id"):
            return Answer(400, {"error": "invalid_client"})
        if request.path.endswith("/device_authorization"):
            page = f"http://{request.headers['Host']}/device"
            code = {"device_code": self._issue(), "user_code": "SAND-B0X1", "expires_in": 600, "interval": 0}
            pages = {"verification_uri": page, "verification_uri_complete": f"{page}?SAND-B0X1"}
            return Answer(200, code | pages)
        refreshing = form.get("grant_type") == "refresh_token"
        proof = form.get("refresh_token" if refreshing else "device_code")
        if proof not in self._unused:
            return Answer(400, {"error": "invalid_grant"})
        if self.polls and not refreshing:
            return Answer(400, {"error": self.polls.pop(0)})
        self._unused.remove(proof)
        self.refreshes += refreshing
        self._access[token := secrets.token_hex(16)] = time.time() + self.lifetime
        tokens = {"access_token": token, "refresh_token": self._issue(), "expires_in": self.lifetime}
        return Answer(200, tokens | {"token_type": "Bearer", "scope": ""})

    def _issue(self) -> str:
        self._unused.add(proof := secrets.token_hex(16))
        return proof
