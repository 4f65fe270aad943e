"""Visiting a page from this machine."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote

import httpx

from kimisearch._exceptions import ConfigurationError, InvalidRequestError, ServiceError
from kimisearch._fetcher.formats import declared_format, format_of
from kimisearch._fetcher.guard import DEFAULT_PORTS, allowed_host, checked_addresses
from kimisearch._fetcher.workers import workers
from kimisearch._http.connections import most_connections
from kimisearch._http.loop import per_process
from kimisearch._http.messages import Reply, Request
from kimisearch._http.proxy import Route, route_to
from kimisearch._http.transport import ReplyTooLarge, StaleConnection, send
from kimisearch._models import Page
from kimisearch._observation.markup import title_of
from kimisearch._search.filters import one_or_many
from kimisearch._search.result import MAX_URL, without_fragment
from kimisearch._settings.resolve import Settings
from kimisearch._text import one_line

NAME = "local"
MAX_PAGE = 10 * 2**20
DEADLINE = 30.0
_MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"accept": "text/html, application/xhtml+xml, text/*;q=0.9, application/pdf;q=0.9, */*;q=0.1"}
_ASCII = bytes(range(33, 127))
_HEADER_VALUE = re.compile(r"[ -~]{1,500}")
_MAX_PORT = 65535
_TOO_LARGE = f"This page is over the limit of {MAX_PAGE >> 20} MB. Use another source."


@dataclass(frozen=True, kw_only=True)
class LocalFetcher:
    """Reads pages from this machine where the service cannot. Pass it to a client as `fetcher`.

    It connects only to public addresses. An option that is left out comes from the environment or from
    config.toml.

    Args:
        allow_hosts: Hosts that may have private addresses, such as "wiki.internal" or "localhost:8080",
            and networks that it may connect to, such as "10.1.0.0/16".
        user_agent: The name that sites see. Some want one that tells how to reach its operator.
    """

    allow_hosts: Sequence[str] | None = None
    user_agent: str | None = None

    def __post_init__(self) -> None:
        if self.allow_hosts is not None:
            hosts = one_or_many(self.allow_hosts)
            object.__setattr__(self, "allow_hosts", tuple(sorted(set(map(allowed_host, hosts)))))
        if self.user_agent is not None:
            if not (isinstance(self.user_agent, str) and _HEADER_VALUE.fullmatch(self.user_agent.strip())):
                raise ConfigurationError("user_agent must be one line of ASCII, such as AcmeBot/1.0.")
            object.__setattr__(self, "user_agent", self.user_agent.strip())


def with_settings(given: LocalFetcher, settings: Settings) -> LocalFetcher:
    """The fetcher with the options that it leaves out taken from the settings."""
    for option in ("allow_hosts", "user_agent"):
        if getattr(given, option) is None:
            try:
                given = replace(given, **{option: getattr(settings, option)})
            except ConfigurationError as error:
                raise ConfigurationError(f"{error} It came from {settings.sources[option]}.") from None
    return given


@per_process
def _connection_slots() -> asyncio.Semaphore:
    """Slow sites get half of the connections at most, so that searches always find one."""
    return asyncio.Semaphore(max(most_connections() // 2, 1))


async def visit(fetcher: LocalFetcher, url: str, deadline: float, vet: Callable[[str], None]) -> Page:
    """The page as Markdown. `vet` may refuse each address on the way there, by raising an error."""
    try:
        async with _connection_slots(), asyncio.timeout(deadline):
            target, reply = await _download(fetcher, url, vet)
            content_type = reply.headers.get("content-type", "")
            kind = format_of(content_type, target.path, reply.body)
            document = await workers().convert(reply.body, kind, content_type, str(target))
    except TimeoutError:
        raise InvalidRequestError(
            f"This page was not read within {deadline:g} s. Use another source."
        ) from None
    address = url if target == _parsed(url) else without_fragment(str(target))
    return Page(
        url=address,
        title=document.title or title_of(document.markdown),
        markdown=document.markdown,
        date=document.date,
        anchors=document.anchors,
        html_links=document.links,
        provider=NAME,
    )


async def _download(fetcher: LocalFetcher, url: str, vet: Callable[[str], None]) -> tuple[httpx.URL, Reply]:
    vet(url)
    target = _parsed(url)
    for _ in range(_MAX_REDIRECTS + 1):
        reply = await _get(target, await checked_addresses(target, fetcher.allow_hosts or ()))
        if reply.status not in _REDIRECTS:
            return target, reply
        target = _parsed(quote(reply.headers.get("location", ""), _ASCII, "latin-1"), target)
        vet(str(target))
    raise InvalidRequestError(f"This page redirects more than {_MAX_REDIRECTS} times. Use another source.")


def _parsed(url: str, base: httpx.URL | None = None) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        target = base.join(url) if base else httpx.URL(url)
        has_a_host = target.host and "%" not in target.host and 0 < (target.port or 1) <= _MAX_PORT
        if target.scheme in DEFAULT_PORTS and has_a_host and len(str(target)) <= 3 * MAX_URL:
            return target
    what = "This page redirects to something that" if base else "This URL"
    raise InvalidRequestError(f"{what} is not the address of a web page. Use another source.")


async def _get(url: httpx.URL, addresses: list[str]) -> Reply:
    """Each address is tried in turn. No header of the client's, and no login in the URL, is sent."""
    route = route_to(f"{url.scheme}://{url.netloc.decode()}")
    for address in addresses:
        try:
            return await _send(route._replace(ip=address), Request("GET", url.raw_path.decode()))
        except ReplyTooLarge:
            raise InvalidRequestError(_TOO_LARGE) from None
        except ServiceError as error:  # It is the page's failure, and must not count as a service's outage.
            failure = InvalidRequestError(one_line(str(error), 400))
    raise failure


async def _send(route: Route, request: Request, *, fresh: bool = False) -> Reply:
    try:
        return await send(route, request, _HEADERS, DEADLINE, fresh=fresh, most=MAX_PAGE, on_head=_check_head)
    except StaleConnection:
        return await _send(route, request, fresh=True)


def _check_head(head: Reply) -> None:
    """Refuse what is of no use before its body is read."""
    if head.status in _REDIRECTS:
        return
    if not 200 <= head.status < 300:
        error = InvalidRequestError(
            f"The site answered HTTP {head.status}. Check the URL, or use another source."
        )
        error.status_code = head.status
        raise error
    declared_format(head.headers.get("content-type", ""))
    if (head.number("content-length") or 0) > MAX_PAGE:
        raise InvalidRequestError(_TOO_LARGE)
