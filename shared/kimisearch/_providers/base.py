"""The interface of a search service. A provider writes requests and reads replies, and does no I/O."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from kimisearch._document.inline import title_of
from kimisearch._exceptions import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    KimiSearchError,
    QuotaExceededError,
    RateLimitError,
    ServiceError,
    UnreadablePageError,
)
from kimisearch._http.messages import Limit, Reply, Request
from kimisearch._models import Page, SearchResponse
from kimisearch._search.arguments import Search
from kimisearch._search.result import SearchResult

Row = Mapping[str, Any] | SearchResult

_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")
_BINARY_OPENINGS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8")


class Rule(NamedTuple):
    """A failed reply with one of these statuses, whose complaint holds `says`, is this error."""

    statuses: Sequence[int]
    says: str
    error: type[KimiSearchError]
    message: str
    transient: bool = False


_WRONG_ADDRESS = "There is no such search service at this address. Check base_url and provider."
_RULES = (
    Rule(range(300, 400), "", ServiceError, "The service redirects, and we never follow. Check base_url."),
    Rule([401, 403], "", AuthenticationError, "The service does not accept the key. Check it."),
    Rule([402], "", QuotaExceededError, "The account's quota is used up. Top it up."),
    Rule([404, 405], "", ConfigurationError, _WRONG_ADDRESS),
    Rule([407], "", ConfigurationError, "The proxy wants a login. Put one in its address."),
    Rule([408, 499], "", ServiceError, "The request was cut off on its way. Try again.", True),
    Rule([429], "", RateLimitError, "The service refuses our requests as too many. Try again later.", True),
    Rule(range(400, 500), "", InvalidRequestError, "The service rejects this request. Change it."),
    Rule(range(500, 600), "", ServiceError, "The service is failing. Try again later.", True),
)


class Provider(ABC):
    """A search service. Set `name` and `base_url`, and write `search_request` and `read_search`.

    The client adds the key, pacing, retries, the cache, filters, the limit and the cleaning of text.
    """

    name: str
    base_url: str = ""

    has_pages: bool = False
    """Whether results can hold the text of their pages. If not, the observation says so."""

    filters_dates: bool = False
    """Whether the service applies date filters. If not, undated results are left out under one."""

    filters_sites: bool = False
    """Whether `search_request` passes on `search.filters.sites`. If not, `site:` stays in the query."""

    has_result_pages: bool = False
    """Whether `search_request` passes on `search.page`, so that more results can be asked for."""

    rules: Sequence[Rule] = ()
    _prices: Sequence[tuple[str, float]] | None = None  # Of each path. A request to any other is free.

    @abstractmethod
    def search_request(self, search: Search) -> Request:
        """The request for a search."""

    @abstractmethod
    def read_search(self, reply: Reply) -> Iterable[Row]:
        """The results in a successful reply, as `SearchResult`s or mappings of their fields.

        Rows without a URL are skipped. Any exception here is reported as an unreadable reply.
        """

    def fetch_request(self, url: str) -> Request | None:
        """The request for one page, or None if the service cannot fetch."""
        return None

    def read_page(self, reply: Reply, url: str) -> Page:
        """The page in a successful reply. By default the body is the Markdown.

        Raise `UnreadablePageError`, here or from `error`, if the service could not read the page.
        """
        is_media = reply.headers.get("content-type", "").lower().startswith(_MEDIA)
        if is_media or reply.body.startswith(_BINARY_OPENINGS) or "\0" in reply.text:
            raise UnreadablePageError("The service sent a file that is not text. Use another source.")
        return Page(url=url, title=title_of(reply.text), markdown=reply.text)

    @property
    def can_fetch(self) -> bool:
        return type(self).fetch_request is not Provider.fetch_request

    def headers(self, key: str | None, call_id: str) -> Mapping[str, str]:
        """The headers of every request, the key among them."""
        return {"Authorization": f"Bearer {key}"} if key else {}

    def scope(self, search: Search) -> Search:
        """The widest search that the reply to this one may answer too. The cache checks what it holds."""
        return search

    def split(self, search: Search) -> Sequence[Search]:
        """The searches that together cover this one, where one request cannot name all its sites."""
        return [search]

    def keeps_to_recent(self, search: Search) -> bool:
        """Whether the service keeps roughly to this search's dates, so that undated results may stay."""
        return False

    def note(self, reply: Reply, results: Sequence[SearchResult]) -> str:
        """A sentence in brackets on what a reader of these results should know, if anything."""
        return ""

    def revise_response(self, response: SearchResponse, search: Search, base_url: str) -> SearchResponse:
        """The answer to one request as its caller should get it, whether it is new or from a cache."""
        return response

    def lacks_its_page(self, result: SearchResult, base_url: str) -> bool:
        """Whether the local fetcher should read the page of this result."""
        return not self.has_pages or result.content.strip() in ("", result.snippet.strip())

    def on_a_lower_plan(self) -> Self | None:
        """The provider to use instead, when the account's plan lacks what this one asks for."""
        return None

    def quota(self, request: Request) -> str:
        """The name of the rate limit that the request counts against. By default, there is one for all."""
        return ""

    def price(self, request: Request) -> float | None:
        """What an answer to the request costs in US dollars: 0 if it is free, None if that is not known."""
        return None if self._prices is None else dict(self._prices).get(request.path, 0)

    def bills(self, reply: Reply, *, is_empty: bool) -> bool:
        """Whether the service charges for this reply. `is_empty` is true of a failure too."""
        return not is_empty

    def error(self, reply: Reply, request: Request) -> KimiSearchError | None:
        """What went wrong and what to do, or None for success. The client adds what the service said."""
        if 200 <= reply.status < 300:
            return None
        complaint = reply.complaint.lower()
        for rule in (*self.rules, *_RULES):
            if reply.status in rule.statuses and rule.says in complaint:
                return rule.error(rule.message, transient=rule.transient)
        return ServiceError("The service gave an answer that we do not know. Try again later.")

    def limit(self, reply: Reply) -> Limit | None:
        """The limit behind a `RateLimitError`, or None if it is a fault that pacing cannot avoid."""
        return Limit(wait=reply.retry_after)

    def __eq__(self, other: object) -> bool:
        """Copies are equal, so that the clients which a worker unpickles share one pace."""
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(type(self))


def rows(value: object) -> list[dict[str, Any]]:
    """The objects in a JSON list. Go services write an empty list as null."""
    if value is None:
        return []
    if isinstance(value, list):
        objects = [row for row in value if isinstance(row, dict)]
        if objects or not value:
            return objects
    raise TypeError("not a list of results")


def with_sites(query: str, sites: Sequence[str]) -> str:
    return f"{query} {' OR '.join(f'site:{site}' for site in sites)}".rstrip()


def by_sites(search: Search, fit: Callable[[Sequence[str]], bool]) -> list[Search]:
    """The search once for each run of its sites that fit into one request."""
    runs: list[list[str]] = []
    for site in search.filters.sites:
        if not fit([site]):
            return [search]
        if runs and fit([*runs[-1], site]):
            runs[-1].append(site)
        else:
            runs.append([site])
    if len(runs) < 2:
        return [search]
    return [replace(search, filters=replace(search.filters, sites=run)) for run in runs]


def paragraphs(texts: Iterable[object]) -> str:
    """Separate extracts of one page as one text."""
    return "\n\n".join(text for text in texts if text and isinstance(text, str))


class KeyCheck(NamedTuple):
    """A free request that shows whether a key works, and what to tell the user of its reply."""

    request: Request
    read: Callable[[Reply], str]


class Setup(NamedTuple):
    name: str
    provider: Callable[..., Provider]
    options: tuple[str, ...] = ()
    """The client's options that `provider` takes as keywords."""
    key_variable: str = ""
    key_prefix: str = ""
    """What marks a key as this service's, so that it is never sent to Kimi."""
    needs_key: bool = False
    keyless: Provider | None = None
    """The provider to use when there is no key, if the service then works differently."""
    key_advice: str = ""
    """Where to get a key, for a user who has none."""
    key_check: KeyCheck | None = None
    address_variables: tuple[str, ...] = ()
    regions: Mapping[str, str] = {}
    """The address in each region, the default first. Without any, the provider's `base_url` is used."""
    base_of: Callable[[str], str] = str
    """The base address in one that a user has given."""
    terms: str = ""
    """What a user must be told on logging in."""
