"""What the two Kimi services answer, quirks included."""

import math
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


def too_many(service: str, limit: int, reset: float) -> Answer:
    if service == "kimi-code":
        return error(429, "rate_limit_error", "We're receiving too many requests at the moment.")
    headers = {"Limit": limit, "Remaining": 0, "Reset": math.ceil(reset)}
    named = {f"X-RateLimit-{name}": str(value) for name, value in headers.items()}
    return error(429, "rate_limited", "project qps limit exceeded", **named)


class _Search(BaseModel):
    text_query: Annotated[str, Field(min_length=1)]
    limit: Annotated[int, Field(ge=1, le=20)] = 5
    timeout_seconds: Annotated[int, Field(ge=1, le=60)]
    include_content: bool = False
    sites: Annotated[list[str], Field(max_length=5)] = []
    time_window: dict[Literal["start", "end"], Any] = {}


class _CodeSearch(BaseModel):
    text_query: Annotated[str, Field(min_length=1)]
    limit: Annotated[int, Field(ge=1, le=20)] = 5
    timeout_seconds: Annotated[int, Field(ge=1, le=60)] = 30
    search_mode: str = ""


class _Fetch(BaseModel):
    url: Annotated[str, Field(pattern="(?i)^https?://")]


def _search(index: Index, body: object) -> Answer:
    asked = _Search.model_validate(body)
    rows = [as_row(page, asked.text_query) for page in index.search(asked.text_query)[: asked.limit]]
    for row in rows:
        content = row.pop("content")
        row |= {"authority": "", "text": content if asked.include_content else ""}
    return Answer(200, {"search_results": rows})


def _search_pro(index: Index, body: object) -> Answer:
    asked = _Search.model_validate(body)
    query, window = asked.text_query, asked.time_window
    filters = SearchFilters(sites=asked.sites, after=window.get("start"), before=window.get("end"))
    pages = [page for page in index.search(query) if filters.allows(page)]
    rows = []
    for page in pages[: asked.limit]:
        texts = best_paragraphs(page, query, _CHUNKS)
        row: dict[str, Any] = as_row(page, query)
        del row["content"]
        rows.append(row | {"chunks": [{"text": text, "score": 1 / n} for n, text in enumerate(texts, 1)]})
    return Answer(200, {"search_results": rows})


def _fetch(index: Index, body: object) -> Answer:
    if page := index.page(_Fetch.model_validate(body).url):
        return Answer(200, {"url": page.url, "title": page.title, "markdown": page.content})
    return error(404, "markdown_not_found", "no content could be extracted")


def _balance(index: Index, body: object) -> Answer:
    return Answer(200, {"data": {"available_balance": 10.0}})


def _code_search(index: Index, body: object) -> Answer:
    """Whole pages unless links are asked for, whatever the limit and the crawl flag say. None is a 404."""
    asked = _CodeSearch.model_validate(body)
    rows = [as_row(page, asked.text_query) for page in index.search(asked.text_query)[:_KIMI_CODE_RESULTS]]
    if asked.search_mode == "links":
        for row in rows:
            del row["content"]
    return Answer(200, {"search_results": rows}) if rows else _NOT_FOUND


def _code_fetch(index: Index, body: object) -> Answer:
    page = index.page(_Fetch.model_validate(body).url)
    return Answer(200, page.content, {"Content-Type": "text/markdown; charset=utf-8"}) if page else _NOT_FOUND


_ROUTES: dict[str, Callable[[Index, object], Answer]] = {
    "POST /v1/tools/search": _search,
    "POST /v1/tools/search_pro": _search_pro,
    "POST /v1/tools/fetch": _fetch,
    "GET /v1/users/me/balance": _balance,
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
