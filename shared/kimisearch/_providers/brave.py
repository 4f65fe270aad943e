"""The Brave Search API."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from html import unescape
from typing import Any

from kimisearch._exceptions import AuthenticationError, InvalidRequestError, QuotaExceededError
from kimisearch._http.messages import Limit, Reply, Request
from kimisearch._providers.base import Provider, Row, Rule, day, paragraphs, rows
from kimisearch._search.arguments import Search


@dataclass(frozen=True)
class Brave(Provider):
    name = "brave"
    base_url = "https://api.search.brave.com/res/v1"
    filters_dates = True
    filters_sites = True
    rules = (
        Rule([422], "subscription_token_invalid", AuthenticationError, "Brave rejects the key. Check it."),
        Rule(
            [400],
            "option_not_in_plan",
            InvalidRequestError,
            "The Brave plan lacks an option of this search. Ask again with include_content=false.",
        ),
        Rule([429], "quota_limited", QuotaExceededError, "The Brave plan's quota is used up. Upgrade it."),
    )

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        return {"X-Subscription-Token": key or ""}

    def search_request(self, search: Search) -> Request:
        if not _fits(search.query):
            raise InvalidRequestError("Brave takes 400 characters and 50 words at most. Shorten the query.")
        filters = search.filters
        narrowed = f"{search.query} {' OR '.join(f'site:{site}' for site in filters.sites)}".rstrip()
        params: dict[str, str | int] = {
            "q": narrowed if _fits(narrowed) else search.query,
            "count": search.limit,
            "text_decorations": "false",
        }
        if search.include_content:
            params["extra_snippets"] = "true"
        if filters.after or filters.before:
            tomorrow = date.today() + timedelta(days=1)  # It is today somewhere.
            params["freshness"] = f"{filters.after or date(1970, 1, 1)}to{filters.before or tomorrow}"
        return Request("GET", "/web/search", params=params)

    def read_search(self, reply: Reply) -> list[Row]:
        body = reply.json()
        if "web" not in body and body.get("type") != "search" and "query" not in body:
            raise TypeError("not a search reply")
        return [_result(row) for row in rows((body.get("web") or {}).get("results"))]

    def limit(self, reply: Reply) -> Limit:
        # These headers are "second, month" pairs, and the reset is in seconds from now.
        wait = reply.retry_after or reply.number("x-ratelimit-reset") or 0
        return Limit(reply.number("x-ratelimit-limit"), wait=wait)


def _fits(query: str) -> bool:
    return len(query) <= 400 and len(query.split()) <= 50


def _result(row: dict[str, Any]) -> Row:
    profile, extra = row.get("profile"), row.get("extra_snippets")
    return {
        "title": row.get("title"),
        "url": row.get("url"),
        "snippet": unescape(paragraphs([row.get("description")])),
        "content": paragraphs(extra) if isinstance(extra, list) else "",
        "date": day(row.get("page_age")),
        "site_name": profile.get("name") if isinstance(profile, dict) else "",
    }
