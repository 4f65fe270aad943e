"""A SearXNG instance, usually the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from kimisearch._exceptions import ConfigurationError, ServiceError
from kimisearch._http.messages import Reply, Request
from kimisearch._providers.base import Provider, Row, Rule, day, rows
from kimisearch._search.arguments import MAX_LIMIT, Search


@dataclass(frozen=True)
class SearXNG(Provider):
    name = "searxng"
    filters_sites = True
    rules = (
        Rule(
            [403],
            "",
            ConfigurationError,
            "This SearXNG has JSON output turned off. Add json to search.formats in its settings.yml.",
        ),
    )

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        return {}  # It takes no key, so one that was given is meant for another service.

    def search_request(self, search: Search) -> Request:
        # Each engine reads the query in its own way, so only a single site is passed on.
        sites = search.filters.sites
        query = f"{search.query} site:{sites[0]}" if len(sites) == 1 else search.query
        return Request("GET", "/search", params={"q": query, "format": "json"})

    def price(self, request: Request) -> float:
        return 0

    def scope(self, search: Search) -> Search:
        return replace(search, limit=MAX_LIMIT, include_content=True)

    def read_search(self, reply: Reply) -> list[Row]:
        body = reply.json()
        found = [row for row in rows(body["results"]) if row.get("url")]
        if not found and body.get("unresponsive_engines"):
            raise ServiceError(
                f"SearXNG's engines did not answer: {body['unresponsive_engines']!s:.200}. Try again later."
            )
        return [
            {
                "title": row.get("title"),
                "url": row["url"],
                "snippet": row.get("content"),
                "date": day(row.get("publishedDate")),
            }
            for row in found
        ]
