"""Downloading the bytes at a URL, with every redirect on the way checked."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

import httpx

from kimisearch._exceptions import InvalidRequestError, ServiceError
from kimisearch._fetcher.body import BodyReader, Wanted
from kimisearch._fetcher.fetcher import LocalFetcher, headers_for
from kimisearch._fetcher.guard import checked_addresses, host_key
from kimisearch._fetcher.politeness import PAGE_TIME, Clock, Host, Slots, hosts
from kimisearch._fetcher.worker import Outcome, Reader
from kimisearch._fetcher.workers import workers
from kimisearch._http.connections import most_connections
from kimisearch._http.loop import per_process
from kimisearch._http.messages import Reply, Request
from kimisearch._http.proxy import route_to
from kimisearch._http.transport import StaleConnection, send
from kimisearch._text import one_line
from kimisearch._urls.url import MAX_URL, PRINTABLE_ASCII, Url, parse_url

_MAX_REDIRECTS = 10
_PERMANENT = (301, 308)
_REDIRECTS = (*_PERMANENT, 302, 303, 307)
_MOST_LARGE_BODIES = 6
_MOST_BODIES = 256
_TOO_MANY, _UNAVAILABLE = 429, 503
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0  # For a refusal that names no wait.
_MOST_TRIES, _TRIES_OF_A_BARE_429 = 12, 4
# A 503 that names no wait is how nginx limits a rate, but also how a page is broken.
_TRIES_OF_A_BARE_503, _PATIENT_TRIES_OF_A_BARE_503 = 3, 5


_large_bodies = per_process(lambda: Slots(_MOST_LARGE_BODIES))


@per_process
def _bodies() -> Slots:
    """Sites get half of the connections at most, so that searches always find one."""
    return Slots(min(most_connections() // 2, _MOST_BODIES))


class Download(NamedTuple):
    url: Url
    """Where the redirects ended."""
    body: bytes
    content_type: str
    clock: Clock
    validators: tuple[str, str] = ("", "")
    """Its ETag and its Last-Modified."""
    is_unchanged: bool = False
    """Whether the site said so of the validators that were sent, in place of a body."""

    async def in_a_worker(self, read: Reader) -> Outcome:
        """What a worker reads in the body. Call it inside the download's block, where the clock runs."""
        return await workers().run(read, self.body, host_key(self.url), self.clock)


class Downloader:
    """One fetch, whose requests share a clock, their cookies and a count of redirects.

    `vet` may refuse each address on the way, by raising an error. `least_gap` is the seconds that each
    request leaves after the one before it to the same host.
    """

    def __init__(
        self, fetcher: LocalFetcher, clock: Clock, vet: Callable[[str], None], least_gap: float = 0
    ) -> None:
        self.clock = clock
        self._fetcher, self._vet, self._least_gap = fetcher, vet, least_gap
        self._jars: defaultdict[str, httpx.Cookies] = defaultdict(httpx.Cookies)
        self._hops = 0
        self.has_moved_for_now = False
        """Whether a redirect on the way was not for good."""
        self.validators_of: Callable[[Url], tuple[str, str]] = _no_validators

    @asynccontextmanager
    async def download(self, url: str, wanted: Wanted) -> AsyncIterator[Download]:
        """A successful reply. Inside the block the clock runs, and the body counts as bytes in flight.

        The host's turn is over by then. An error for another status has it as its `status_code`.
        """
        self._vet(url)
        target = web_address(url)
        async with self.clock.running(), AsyncExitStack() as memory:
            while location := _location(reply := await self._get(target, wanted, memory)):
                await memory.aclose()
                self.has_moved_for_now |= reply.status not in _PERMANENT
                target = web_address(quote(location, PRINTABLE_ASCII, "latin-1"), target)
                self._vet(str(target))
            is_unchanged = reply.status == httpx.codes.NOT_MODIFIED and any(self.validators_of(target))
            if not (httpx.codes.is_success(reply.status) or is_unchanged):
                raise _failure(reply.status, self._fetcher.is_signed_in(target.origin))
            header = reply.headers.get
            modified = header("last-modified", "")
            # A page that was changed in this very second may change again and keep its date.
            validators = header("etag", ""), "" if modified == header("date") else modified
            yield Download(
                target, reply.body, header("content-type", ""), self.clock, validators, is_unchanged
            )

    async def _get(self, url: Url, wanted: Wanted, memory: AsyncExitStack) -> Reply:
        if self._hops > _MAX_REDIRECTS:
            raise InvalidRequestError(
                f"This page redirects more than {_MAX_REDIRECTS} times. Use another source."
            )
        self._hops += 1
        addresses = await checked_addresses(url, self._fetcher.allow_hosts or ())
        # Cookies ignore the port and may cover a whole domain, so an origin with a login has its own jar.
        jar = self._jars[url.origin if self._fetcher.is_signed_in(url.origin) else ""]
        cookies = _for_the_jar(jar, url).headers.get("cookie", "") if jar else ""
        headers = {"accept": wanted.accept} | headers_for(self._fetcher, url.origin, cookies)
        etag, modified = self.validators_of(url)
        conditions = {"if-none-match": etag, "if-modified-since": modified}
        headers |= {name: value for name, value in conditions.items() if value and value.isascii()}
        body = BodyReader(wanted, partial(_large_bodies().take, host_key(url), self.clock, memory))
        reply = await self._in_turn(partial(self._send, addresses, url, headers, body), host_key(url), memory)
        if reply.cookies:
            fields = [(b"set-cookie", cookie) for cookie in reply.cookies]
            jar.extract_cookies(httpx.Response(reply.status, headers=fields, request=_for_the_jar(jar, url)))
        has_another_date = modified and not etag and reply.headers.get("last-modified", modified) != modified
        if reply.status == httpx.codes.NOT_MODIFIED and has_another_date:  # It was rolled back.
            self.validators_of = _no_validators
            await memory.aclose()
            return await self._get(url, wanted, memory)
        return reply

    async def _in_turn(self, get: Callable[[], Awaitable[Reply]], name: str, memory: AsyncExitStack) -> Reply:
        """The reply, after any refusals that are worth waiting out. It is in flight until `memory` closes."""
        clock, tries = self.clock, 0
        while True:
            host, tries = hosts().setdefault(name, Host(name)), tries + 1
            with clock.stopped():
                await host.wait_for_turn(clock.started_at, clock.give_up_at, self._least_gap)
            with host.turn():
                await _bodies().take(name, clock, memory)
                sent_at = time.monotonic()
                reply = await get()
                if reply.status not in (_TOO_MANY, _UNAVAILABLE):
                    host.answered()
                    return reply
                is_the_last = tries >= _most_tries(reply, clock)
                backoff = 0 if is_the_last else min(_FIRST_PAUSE * 2 ** (tries - 1), _LONGEST_PAUSE)
                host.pause(reply.status, reply.retry_after or backoff)
                if tries == 1:
                    host.slow_down(sent_at)
            if is_the_last:
                return reply
            await memory.aclose()

    async def _send(self, addresses: list[str], url: Url, headers: dict[str, str], body: BodyReader) -> Reply:
        """To the first of the checked addresses that answers. No header of the client's is sent."""
        route, request = route_to(url.origin), Request(body.wanted.method, url.target)
        ask = partial(send, read=body.read, user_agent=self._fetcher.user_agent)
        for address in addresses:
            pinned = route._replace(ip=address)
            try:
                with suppress(StaleConnection):
                    return await ask(pinned, request, headers, PAGE_TIME)
                return await ask(pinned, request, headers, PAGE_TIME, fresh=True)
            except ServiceError as error:  # It is the page's failure, and no outage of a service.
                failure = InvalidRequestError(one_line(str(error), 400))
        raise failure


def _no_validators(url: Url) -> tuple[str, str]:
    return "", ""


def _for_the_jar(jar: httpx.Cookies, url: Url) -> httpx.Request:
    request = httpx.Request("GET", url.origin + url.target)
    request.headers.encoding = "utf-8"
    jar.set_cookie_header(request)
    return request


def web_address(url: str, base: Url | None = None) -> Url:
    """The URL if it is one that can be visited. `base` is the page that redirects to it."""
    if (target := parse_url(url, str(base or ""))) and target.port and len(url) <= 3 * MAX_URL:
        return target
    what = "This page redirects to something that" if base else "This URL"
    raise InvalidRequestError(f"{what} is not the address of a web page. Use another source.")


def _most_tries(refusal: Reply, clock: Clock) -> int:
    if refusal.status == _UNAVAILABLE and not refusal.retry_after:
        return _PATIENT_TRIES_OF_A_BARE_503 if clock.is_patient else _TRIES_OF_A_BARE_503
    return _MOST_TRIES if clock.is_patient or refusal.retry_after else _TRIES_OF_A_BARE_429


def _location(reply: Reply) -> str:
    return reply.headers.get("location", "") if reply.status in _REDIRECTS else ""


def _failure(status: int, is_signed_in: bool) -> InvalidRequestError:
    advice = "Check the URL, or use another source."
    if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        advice = "If it wants a login, site_headers gives one, and a URL does not. Or use another source."
        if is_signed_in:
            advice = "The login in site_headers was refused or has expired."
    error = InvalidRequestError(f"The site answered HTTP {status}. {advice}")
    error.status_code = status
    return error
