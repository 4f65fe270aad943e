"""Getting one request answered: its turn, its retries and its deadline."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TypeVar

from kimisearch._client.exchange import Exchange
from kimisearch._exceptions import KimiSearchError, RateLimitError, ServiceError
from kimisearch._http.messages import Reply
from kimisearch._http.transport import StaleConnection
from kimisearch._pacing.pace import back_off
from kimisearch._pacing.queue import Pacer, Turn

T = TypeVar("T")
logger = logging.getLogger("kimisearch")

# A 429 that names no limit may be about this request alone. After a few it lets other calls pass,
# and after many it fails even though they are served.
_STEP_ASIDE_AFTER, _GIVE_UP_AFTER = 3, 30


class Attempts:
    """The time and the retries that one call may spend on one service."""

    def __init__(self, base_url: str, timeout: float, max_retries: int) -> None:
        self._base_url, self._timeout, self._max_retries = base_url, timeout, max_retries
        self._time_left = timeout
        self._arrival = time.monotonic()
        self._failures: list[KimiSearchError] = []
        self._refusal: KimiSearchError | None = None
        self._refused_for = 0.0  # The seconds that went on requests which the rate limit refused.
        self._unexplained_refusals = 0

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Do something that needs no turn, such as finding the key."""
        async with self._deadline() as deadline:
            while True:
                try:
                    return await attempt()
                except ServiceError as error:
                    await self._pause_or_raise(error, 0, deadline)

    async def send(self, exchange: Exchange, read: Callable[[Reply], T], pacer: Pacer) -> T:
        """Make the exchange until it is answered, and return what `read` makes of that."""
        async with self._deadline() as deadline:
            fresh = False
            while True:
                with _stopped(deadline):
                    at_the_back = self._unexplained_refusals >= _STEP_ASIDE_AFTER
                    turn = await pacer.turn(self._arrival, at_the_back=at_the_back)

                async def keep_to_the_pace(turn: Turn = turn) -> None:
                    if pacer.is_late(turn):
                        with _stopped(deadline):
                            await pacer.renew(turn, self._arrival)

                try:
                    return await exchange.make(read, keep_to_the_pace, fresh=fresh)
                except KimiSearchError as error:
                    failure, was_refused = error, await self._learn(error, exchange, turn, pacer)
                finally:
                    pacer.done(turn, answered=exchange.reply is not None)
                # Neither of these costs a retry. A stale connection cannot be met twice in a row.
                if not ((fresh := isinstance(failure, StaleConnection)) or was_refused):
                    await self._pause_or_raise(
                        failure, exchange.reply.retry_after if exchange.reply else 0, deadline
                    )

    async def _learn(self, error: KimiSearchError, exchange: Exchange, turn: Turn, pacer: Pacer) -> bool:
        """Whether the error is a refusal by the rate limit, after which the call goes back to its place."""
        if not isinstance(error, RateLimitError):
            return False
        if exchange.reply is None:  # The queue has run out of patience.
            raise error
        if (limit := exchange.service.provider.limit(exchange.reply)) is None:
            return False
        await pacer.refused(turn, limit, error)
        self._refusal = error
        self._refused_for += time.monotonic() - turn.granted_at
        self._unexplained_refusals += limit.calls is None
        if self._unexplained_refusals >= _GIVE_UP_AFTER:
            raise error
        return True

    async def _pause_or_raise(
        self, error: KimiSearchError, retry_after: float, deadline: asyncio.Timeout
    ) -> None:
        self._failures.append(error)
        count = len(self._failures)
        pause = retry_after + back_off(0 if retry_after else count)
        if not error.transient or count > self._max_retries or pause >= _left(deadline):
            raise error
        logger.info("Retry %d of %d in %.1f s. %s", count, self._max_retries, pause, error)
        await asyncio.sleep(pause)

    @asynccontextmanager
    async def _deadline(self) -> AsyncIterator[asyncio.Timeout]:
        deadline = asyncio.timeout(self._time_left)
        try:
            async with deadline:
                yield deadline
        except TimeoutError:
            if self._refusal and self._refused_for >= self._timeout / 2:
                raise self._refusal from None
            earlier = f" Before that: {self._failures[-1]}" if self._failures else ""
            raise ServiceError(
                f"The call to {self._base_url} timed out after {self._timeout:g} s. "
                f"Try again, or raise timeout.{earlier}",
                transient=True,
            ) from None
        finally:
            self._time_left = _left(deadline)


def _left(deadline: asyncio.Timeout) -> float:
    return (deadline.when() or 0) - asyncio.get_running_loop().time()


@contextmanager
def _stopped(deadline: asyncio.Timeout) -> Iterator[None]:
    """Waiting for a turn does not count against the timeout."""
    left = _left(deadline)
    deadline.reschedule(None)
    yield
    deadline.reschedule(asyncio.get_running_loop().time() + left)
