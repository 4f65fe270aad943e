"""One request to a site, through the guard and in its host's turn."""

import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial

from kimisearch._exceptions import InvalidRequestError, ServiceError
from kimisearch._fetcher.body import BodyReader
from kimisearch._fetcher.clock import PAGE_TIME, Clock
from kimisearch._fetcher.politeness import Host, hosts
from kimisearch._fetcher.slots import Slots
from kimisearch._http.connections import most_connections
from kimisearch._http.loop import per_process
from kimisearch._http.messages import Reply, Request
from kimisearch._http.proxy import route_to
from kimisearch._http.transport import StaleConnection, send
from kimisearch._text import one_line
from kimisearch._urls.url import Url

_MOST_BODIES = 256
_TOO_MANY, _UNAVAILABLE = 429, 503
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0  # For a refusal that names no wait.
_MOST_TRIES, _TRIES_OF_A_BARE_429 = 12, 4
# A 503 that names no wait is how nginx limits a rate, but also how a page is broken.
_TRIES_OF_A_BARE_503, _PATIENT_TRIES_OF_A_BARE_503 = 3, 5


@per_process
def _bodies() -> Slots:
    """Sites get half of the connections at most, so that searches always find one."""
    return Slots(min(most_connections() // 2, _MOST_BODIES))


async def in_turn(
    get: Callable[[], Awaitable[Reply]], name: str, clock: Clock, least_gap: float, memory: AsyncExitStack
) -> Reply:
    """The reply, after any refusals that are worth waiting out. It is in flight until `memory` is closed."""
    tries = 0
    while True:
        host, tries = hosts().setdefault(name, Host(name)), tries + 1
        with clock.stopped():
            await host.wait_for_turn(clock.started_at, clock.give_up_at, least_gap)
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


def _most_tries(refusal: Reply, clock: Clock) -> int:
    if refusal.status == _UNAVAILABLE and not refusal.retry_after:
        return _PATIENT_TRIES_OF_A_BARE_503 if clock.is_patient else _TRIES_OF_A_BARE_503
    return _MOST_TRIES if clock.is_patient or refusal.retry_after else _TRIES_OF_A_BARE_429


async def get_from(
    addresses: list[str], url: Url, headers: dict[str, str], user_agent: str | None, body: BodyReader
) -> Reply:
    """From the first of the checked addresses that answers. No header of the client's is sent."""
    route, request = route_to(url.origin), Request("GET", url.target)
    ask = partial(send, read=body.read, user_agent=user_agent)
    for address in addresses:
        pinned = route._replace(ip=address)
        try:
            with suppress(StaleConnection):
                return await ask(pinned, request, headers, PAGE_TIME)
            return await ask(pinned, request, headers, PAGE_TIME, fresh=True)
        except ServiceError as error:  # It is the page's failure, and no outage of a service.
            failure = InvalidRequestError(one_line(str(error), 400))
    raise failure
