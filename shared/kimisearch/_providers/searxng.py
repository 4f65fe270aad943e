"""A SearXNG instance, usually the user's own."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any
from urllib.parse import urlencode, urlsplit

from kimisearch._exceptions import (
    AuthenticationError,
    ConfigurationError,
    KimiSearchError,
    RateLimitError,
    ServiceError,
)
from kimisearch._http.messages import Limit, Reply, Request
from kimisearch._providers.base import (
    MAX_REQUESTS,
    Provider,
    Row,
    Rule,
    by_sites,
    date_part,
    paragraphs,
    rows,
    with_sites,
)
from kimisearch._providers.setup import Setup
from kimisearch._search.arguments import MAX_LIMIT, Search
from kimisearch._search.result import SearchResult

_COMMAND = re.compile(r"(?<!\S)[!:<]\S*")  # !wp picks an engine, :fr a language, and <100 a time-out.
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_NOT_PLAIN = re.compile(r"[^\w ,:-]+")


@dataclass(frozen=True)
class SearXNG(Provider):
    name = "searxng"
    filters_sites = True
    has_result_pages = True
    rules = (
        Rule(
            [401],
            "",
            AuthenticationError,
            "SearXNG takes no key, so a proxy in front of it wants a login. "
            'Give it as headers={"Authorization": "Basic ..."}.',
        ),
        Rule(
            [403],
            "",
            ConfigurationError,
            "This SearXNG has JSON output turned off. Add json to search.formats in its settings.yml.",
        ),
    )

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        return {}  # It takes no key, so one that was given is meant for another service.

    def split(self, search: Search) -> Sequence[Search]:
        # Not every engine understands OR, so each site gets a request of its own as far as they go.
        most = math.ceil(len(search.filters.sites) / MAX_REQUESTS)
        return by_sites(search, lambda sites: len(sites) <= most)

    def search_request(self, search: Search) -> Request:
        query = with_sites(_COMMAND.sub(r'"\g<0>"', search.query), search.filters.sites)
        params: dict[str, str | int] = {"q": query, "format": "json"}
        if time_range := _time_range(search):
            params["time_range"] = time_range
        if search.page > 1:
            params["pageno"] = search.page
        return Request("GET", "/search", params=params)

    def keeps_to_recent(self, search: Search) -> bool:
        return bool(_time_range(search)) and (search.filters.before or date.max) >= date.today()

    def price(self, request: Request) -> float:
        return 0

    def scope(self, search: Search) -> Search:
        return replace(search, limit=MAX_LIMIT, include_content=True)

    def read_search(self, reply: Reply) -> Sequence[Row]:
        body = reply.json()
        hits = [_hit(row) for row in rows(body["results"]) if row.get("url")]
        results_page = f"{reply.base_url}/search?{urlencode({'q': body.get('query') or ''})}"
        found = _merged([*_answers(body, results_page), *_infoboxes(body, results_page), *hits])
        if not found and len(body.get("unresponsive_engines") or ()) > 1:
            raise ServiceError(f"SearXNG's engines did not answer ({_unresponsive(body)}). Try again later.")
        return found

    def note(self, reply: Reply, results: Sequence[SearchResult]) -> str:
        failed = "" if results else _unresponsive(reply.json())
        return f"[One of SearXNG's engines did not answer ({failed}).]" if failed else ""

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        if reply.status == 429 and not reply.retry_after:
            return RateLimitError(
                "This SearXNG's limiter turns programs away, and waiting will not help. Its owner must set "
                "server.limiter to false in settings.yml, or add this machine to pass_ip in limiter.toml."
            )
        return super().error(reply, request)

    def limit(self, reply: Reply) -> Limit | None:
        return Limit(wait=reply.retry_after) if reply.retry_after else None  # Only a proxy names a wait.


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
        "date": date_part(row.get("publishedDate")),
    }


def _answers(body: dict[str, Any], results_page: str) -> Iterator[dict[str, Any]]:
    """Older versions send each as a string. One with no source, such as a sum, cites SearXNG itself."""
    for answer in body.get("answers") or ():
        fields = answer if isinstance(answer, dict) else {"answer": answer}
        translations = (one.get("text") for one in rows(fields.get("translations")))
        weather = fields["current"].get("summary") if isinstance(fields.get("current"), dict) else ""
        if text := paragraphs([fields.get("answer"), weather, *translations]):
            yield {"title": "Answer", "url": fields.get("url") or results_page, "snippet": text}


def _infoboxes(body: dict[str, Any], results_page: str) -> Iterator[dict[str, Any]]:
    for box in rows(body.get("infoboxes")):
        links = [box.get("id"), box.get("url"), *(link.get("url") for link in rows(box.get("urls")))]
        url = next((link for link in links if str(link).startswith("http")), results_page)
        facts = [
            f"- {one.get('label')}: {one['value']}" for one in rows(box.get("attributes")) if one.get("value")
        ]
        if text := paragraphs([box.get("content"), "\n".join(facts)]):
            yield {"title": box.get("infobox"), "url": url, "snippet": text}


def _merged(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One row for each URL, so that an answer does not push out the result that it was taken from."""
    by_url: dict[str, dict[str, Any]] = {}
    for row in found:
        if (first := by_url.setdefault(str(row["url"]), row)) is not row:
            texts = [first["snippet"], row["snippet"] if row["snippet"] != first["snippet"] else ""]
            first |= {name: value for name, value in row.items() if value} | {"snippet": paragraphs(texts)}
    return list(by_url.values())


def _unresponsive(body: dict[str, Any]) -> str:
    """Each engine that failed, and why: "bing: CAPTCHA"."""
    engines = (
        ": ".join(map(str, one)) if isinstance(one, list) else str(one)
        for one in body.get("unresponsive_engines") or ()
    )
    return _NOT_PLAIN.sub("", ", ".join(engines))[:200]


def _base_of(url: str) -> str:
    """People paste the address of the results page."""
    return url.removesuffix("/search") if urlsplit(url).path else url


SETUP = Setup(SearXNG.name, SearXNG, address_variables=("SEARXNG_URL",), base_of=_base_of)
