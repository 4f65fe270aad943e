"""The Brave Search API."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import IntEnum
from typing import Any, Self

from kimisearch._dates import iso_date
from kimisearch._exceptions import (
    AuthenticationError,
    InvalidRequestError,
    KimiSearchError,
    NotInPlanError,
    QuotaExceededError,
)
from kimisearch._http.messages import Limit, Reply, Request
from kimisearch._providers.base import Provider, Row, Rule, Setup, by_sites, paragraphs, rows, with_sites
from kimisearch._search.arguments import MAX_LIMIT, Search
from kimisearch._search.filters import SearchFilters
from kimisearch._search.result import SearchResult
from kimisearch._text import for_a_note, shortened

_MAX_CHARACTERS, _MAX_WORDS = 600, 75
_SEARCH, _CONTEXT = "/web/search", "/llm/context"
_TOKENS_A_RESULT, _USUAL_TOKENS, _MAX_TOKENS = 2048, 8192, 32768
_SITES_A_GOGGLE = 100  # It travels in the URL, and servers refuse one of over 8 KB.
_SNIPPET_SIZE = 200
_LACKS_AN_OPTION = "The Brave plan lacks an option of this search. Ask again without dates or content."
_ENTITY = re.compile(r"&#?\w{1,32};")  # With its semicolon, so that `?a=1&copy=2` stays as it is.
_LONGEST_RESPELLING = 150  # Characters.


class Content(IntEnum):
    """The most that a plan gives of each page."""

    NONE = 0
    EXTRA_SNIPPETS = 1
    LLM_CONTEXT = 2


@dataclass(frozen=True)
class Brave(Provider):
    content: Content = Content.LLM_CONTEXT

    name = "brave"
    base_url = "https://api.search.brave.com/res/v1"
    filters_dates = True
    filters_sites = True
    _prices = ((_SEARCH, 0.005), (_CONTEXT, 0.005))
    rules = (
        Rule([422], "subscription_token_invalid", AuthenticationError, "Brave rejects the key. Check it."),
        Rule(range(400, 500), "option_not_in_plan", NotInPlanError, _LACKS_AN_OPTION),
        Rule([429], "quota_limited", QuotaExceededError, "The Brave plan's quota is used up. Upgrade it."),
    )

    @property
    def has_pages(self) -> bool:  # type: ignore[override]
        return self.content is Content.LLM_CONTEXT

    def on_a_lower_plan(self) -> Self | None:
        return replace(self, content=Content(self.content - 1)) if self.content else None

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        return {"X-Subscription-Token": key or ""}

    def split(self, search: Search) -> Sequence[Search]:
        if search.include_content and self.has_pages:
            return by_sites(search, lambda sites: len(sites) <= _SITES_A_GOGGLE)
        return by_sites(search, lambda sites: _fits(with_sites(search.query, sites)))

    def search_request(self, search: Search) -> Request:
        if not _fits(search.query):
            raise InvalidRequestError(
                f"Brave takes {_MAX_CHARACTERS} characters and {_MAX_WORDS} words at most. Shorten the query."
            )
        filters = search.filters
        params: dict[str, str | int] = {"q": search.query}
        if filters.after or filters.before:
            tomorrow = date.today() + timedelta(days=1)  # It is today somewhere.
            params["freshness"] = f"{filters.after or date(1970, 1, 1)}to{filters.before or tomorrow}"
        if search.include_content and self.has_pages:
            return Request("GET", _CONTEXT, params=params | _context_options(search))
        if _fits(narrowed := with_sites(search.query, filters.sites)):
            params["q"] = narrowed
        if search.include_content and self.content is Content.EXTRA_SNIPPETS:
            params["extra_snippets"] = "true"
        params |= {"count": search.limit, "text_decorations": "false"}
        return Request("GET", _SEARCH, params=params)

    def read_search(self, reply: Reply) -> list[Row]:
        body = reply.json()
        if body == {} or body.keys() & {"grounding", "sources"}:
            sources = body.get("sources") or {}  # Where the reply has no passages, these are still results.
            found = rows((body.get("grounding") or {}).get("generic")) or [{"url": url} for url in sources]
            return [_decoded(_context_result(row, sources.get(row.get("url")) or {})) for row in found]
        if body.get("type") != "search" and not body.keys() & {"query", "web", "news"}:
            raise TypeError("not a search reply")
        web, news = body.get("web") or {}, body.get("news") or {}
        return [_decoded(_web_result(row)) for row in rows(web.get("results")) + rows(news.get("results"))]

    def note(self, reply: Reply, results: Sequence[SearchResult]) -> str:
        if b'"altered"' not in reply.body:  # Most replies need not be parsed again.
            return ""
        query = reply.json().get("query")
        altered = query.get("altered") if isinstance(query, dict) else None
        if not isinstance(altered, str) or not altered.strip() or altered == query.get("original"):
            return ""
        words = for_a_note(altered, _LONGEST_RESPELLING)
        return f'[Brave changed the spelling of the query, and searched for "{words}".]'

    def bills(self, reply: Reply, *, is_empty: bool) -> bool:
        return 200 <= reply.status < 300

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        # A plain search will tell whether it is the key instead.
        if request.path == _CONTEXT and reply.status in (403, 404):
            return NotInPlanError(_LACKS_AN_OPTION)
        return super().error(reply, request)

    def limit(self, reply: Reply) -> Limit:
        # These headers are "second, month" pairs, and the reset is in seconds from now.
        wait = reply.retry_after or reply.number("x-ratelimit-reset") or 0
        return Limit(reply.number("x-ratelimit-limit"), wait=wait)


def _fits(query: str) -> bool:
    return len(query) <= _MAX_CHARACTERS and len(query.split()) <= _MAX_WORDS


def _context_options(search: Search) -> dict[str, str | int]:
    options: dict[str, str | int] = {
        "count": MAX_LIMIT,
        "maximum_number_of_urls": search.limit,
        "maximum_number_of_tokens": min(max(search.limit * _TOKENS_A_RESULT, _USUAL_TOKENS), _MAX_TOKENS),
        "enable_source_metadata": "true",
    }
    if goggle := _goggle(search.filters):
        options["goggles"] = goggle
    return options


def _goggle(filters: SearchFilters) -> str:
    """Brave's rules for which sites to keep. The client enforces any that do not fit."""
    sites = filters.sites if len(filters.sites) <= _SITES_A_GOGGLE else ()
    rules = ["$discard", *(f"$site={site}" for site in sites)] if sites else []
    rules += [f"$discard,site={site}" for site in filters.exclude_sites]
    return "\n".join(rules[: _SITES_A_GOGGLE + 1])


def _context_result(row: dict[str, Any], source: dict[str, Any]) -> Row:
    age, passages = source.get("age"), row.get("snippets")
    content = paragraphs(passages) if isinstance(passages, list) else ""
    return {
        "title": row.get("title") or source.get("title"),
        "url": row.get("url"),
        # The cache may answer a search without content from this one, so it needs a snippet.
        "snippet": source.get("snippet")
        or shortened(" ".join(content.partition("\n\n")[0].split()), _SNIPPET_SIZE),
        "content": content,
        "date": iso_date(str(age[1])) if isinstance(age, list) and len(age) > 1 else "",
        "site_name": source.get("site_name") or source.get("hostname"),
    }


def _web_result(row: dict[str, Any]) -> Row:
    profile, extra = row.get("profile"), row.get("extra_snippets")
    return {
        "title": row.get("title"),
        "url": row.get("url"),
        "snippet": row.get("description"),
        "content": paragraphs(extra) if isinstance(extra, list) else "",
        "date": iso_date(str(row.get("page_age"))),
        "site_name": profile.get("name") if isinstance(profile, dict) else "",
    }


def _decoded(row: Row) -> Row:
    return {
        name: _ENTITY.sub(lambda entity: html.unescape(entity[0]), value) if isinstance(value, str) else value
        for name, value in dict(row).items()
    }


SETUP = Setup(
    Brave.name,
    Brave,
    key_variable="BRAVE_API_KEY",
    needs_key=True,
    key_advice="Keys come from brave.com/search/api.",
)
