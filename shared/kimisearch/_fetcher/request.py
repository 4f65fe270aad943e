"""One request to a site, through the guard and in its host's turn."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial

import httpcore
import httpx

from kimisearch._exceptions import InvalidRequestError, ServiceError
from kimisearch._fetcher.body import Wanted, read_body
from kimisearch._fetcher.clock import PAGE_TIME, Clock
from kimisearch._fetcher.guard import host_key
from kimisearch._fetcher.politeness import Hosts
from kimisearch._fetcher.slots import Slots
from kimisearch._http.connections import most_connections
from kimisearch._http.loop import per_process
from kimisearch._http.messages import Reply, Request
from kimisearch._http.proxy import route_to
from kimisearch._http.transport import StaleConnection, send
from kimisearch._text import one_line
from kimisearch._urls.url import Url

_MOST_BODIES, _MOST_LARGE_BODIES = 256, 6
_MOST_DRAINED = 2**16  # A useless body up to this size is read, so that its connection can be kept.
_DRAIN_TIME = 0.2
_TOO_MANY, _UNAVAILABLE = 429, 503
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0  # For a refusal that names no wait.
_MOST_TRIES, _TRIES_OF_A_BARE_429 = 12, 4
# A 503 that names no wait is how nginx limits a rate, but also how a page is broken.
_TRIES_OF_A_BARE_503, _PATIENT_TRIES_OF_A_BARE_503 = 3, 5

_hosts = per_process(Hosts)


@per_process
def _bodies() -> Slots:
    """Sites get half of the connections at most, so that searches always find one."""
    return Slots(min(most_connections() // 2, _MOST_BODIES))


@per_process
def _large_bodies() -> Slots:
    return Slots(_MOST_LARGE_BODIES)


@dataclass
class SiteRequest:
    """A GET of one URL. No header of the client's is sent."""

    url: Url
    addresses: list[str]
    """Those that the guard has checked."""
    headers: dict[str, str]
    user_agent: str | None
    wanted: Wanted
    clock: Clock
    least_gap: float
    memory: AsyncExitStack
    """The reply counts as bytes in flight until this is closed."""
    _has_room: bool = field(default=False, init=False)

    async def make(self) -> Reply:
        """The reply, after any refusals that are worth waiting out. Only a success has a body."""
        tries = 0
        while True:
            host, tries = _hosts().get(host_key(self.url)), tries + 1
            with self.clock.stopped():
                await host.wait_for_turn(self.clock.started_at, self.clock.give_up_at, self.least_gap)
            with host.turn():
                await _bodies().take(host_key(self.url), self.clock, self.memory)
                sent_at = time.monotonic()
                reply = await self._send_to_any_address()
                if reply.status not in (_TOO_MANY, _UNAVAILABLE):
                    host.answered()
                    return reply
                is_the_last = tries >= self._most_tries(reply)
                backoff = 0 if is_the_last else min(_FIRST_PAUSE * 2 ** (tries - 1), _LONGEST_PAUSE)
                host.pause(reply.status, reply.retry_after or backoff)
                if tries == 1:
                    host.slow_down(sent_at)
            if is_the_last:
                return reply
            await self.memory.aclose()

    def _most_tries(self, refusal: Reply) -> int:
        if refusal.status == _UNAVAILABLE and not refusal.retry_after:
            return _PATIENT_TRIES_OF_A_BARE_503 if self.clock.is_patient else _TRIES_OF_A_BARE_503
        return _MOST_TRIES if self.clock.is_patient or refusal.retry_after else _TRIES_OF_A_BARE_429

    async def _send_to_any_address(self) -> Reply:
        route, request = route_to(self.url.origin), Request("GET", self.url.target)
        ask = partial(send, read=self._read, user_agent=self.user_agent)
        for address in self.addresses:
            pinned = route._replace(ip=address)
            try:
                with suppress(StaleConnection):
                    return await ask(pinned, request, self.headers, PAGE_TIME, fresh=False)
                return await ask(pinned, request, self.headers, PAGE_TIME, fresh=True)
            except ServiceError as error:  # It is the page's failure, and no outage of a service.
                failure = InvalidRequestError(one_line(str(error), 400))
        raise failure

    async def _read(self, head: Reply, chunks: AsyncIterator[bytes]) -> bytes:
        if httpx.codes.is_success(head.status):
            return await read_body(head, chunks, self.wanted, self._make_room)
        if "content-length" in head.headers and (head.number("content-length") or 0) <= _MOST_DRAINED:
            await _drain(chunks)
        return b""

    async def _make_room(self) -> None:
        if not self._has_room:
            await _large_bodies().take(host_key(self.url), self.clock, self.memory)
            self._has_room = True


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    with suppress(TimeoutError, httpcore.RemoteProtocolError):
        async with asyncio.timeout(_DRAIN_TIME):
            async for _ in chunks:
                pass
