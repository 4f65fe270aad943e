"""The tries of one request: its turns in the queue, and the pauses after its failures."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from kimisearch._client.exchange import Exchange
from kimisearch._exceptions import KimiSearchError, RateLimitError, TimedOutError, reworded
from kimisearch._http.deadline import Deadline, seconds_left
from kimisearch._http.messages import Reply
from kimisearch._http.transport import StaleConnection
from kimisearch._pacing.pace import back_off
from kimisearch._pacing.queue import Pacer, Turn

logger = logging.getLogger("kimisearch")

# A 429 that names no limit may be about this request alone. After a few it lets other calls pass,
# and after many it fails even though they are served.
_STEP_ASIDE_AFTER, _GIVE_UP_AFTER = 3, 30


class Retries:
    def __init__(self, deadline: Deadline, most: int) -> None:
        self._deadline, self._most = deadline, most
        self._failures: list[KimiSearchError] = []
        self._refusal: KimiSearchError | None = None
        self._unexplained_refusals = 0
        self.needs_a_new_connection = False

    @asynccontextmanager
    async def turn(
        self, pacer: Pacer, exchange: Exchange, timer: asyncio.Timeout
    ) -> AsyncIterator[Callable[[], Awaitable[None]]]:
        """Wait for a turn, and learn from its outcome. What it gives must be awaited just before sending."""
        arrival = self._deadline.started_at
        with self._deadline.stopped(timer):
            turn = await pacer.turn(arrival, at_the_back=self._unexplained_refusals >= _STEP_ASIDE_AFTER)
        timer.reschedule((timer.when() or 0) - turn.store_took)

        async def keep_to_the_pace() -> None:
            if pacer.is_late(turn):
                with self._deadline.stopped(timer):
                    await pacer.renew(turn, arrival)

        try:
            yield keep_to_the_pace
        except RateLimitError as error:
            await self._learn(error, exchange, pacer, turn)
            raise
        finally:
            pacer.done(turn, answered=exchange.reply is not None)

    async def _learn(self, error: RateLimitError, exchange: Exchange, pacer: Pacer, turn: Turn) -> None:
        if exchange.reply and error.transient and (limit := exchange.service.provider.limit(exchange.reply)):
            await pacer.refused(turn, limit, error)
            self._refusal = error
            if limit.calls is None:
                self._unexplained_refusals += 1

    async def pause_or_raise(
        self, error: KimiSearchError, timer: asyncio.Timeout, reply: Reply | None = None
    ) -> None:
        """Return when it is time to try again. A refusal and a stale connection cost no retry."""
        self.needs_a_new_connection = isinstance(error, StaleConnection)
        if self.needs_a_new_connection:
            return
        if error is self._refusal and self._unexplained_refusals < _GIVE_UP_AFTER:
            return
        self._failures.append(error)
        count, retry_after = len(self._failures), reply.retry_after if reply else 0
        pause = retry_after + back_off(0 if retry_after else count)
        may_pass = error.transient and error is not self._refusal
        if not may_pass or count > self._most or pause >= seconds_left(timer):
            raise error
        logger.info("Retry %d of %d in %.1f s. %s", count, self._most, pause, error)
        await asyncio.sleep(pause)

    def cause_of(self, timed_out: TimedOutError) -> KimiSearchError:
        """The error, with any earlier one that says where the time went."""
        earlier = self._failures[-1] if self._failures else self._refusal
        if earlier and earlier is not timed_out:
            return reworded(timed_out, f"{timed_out} Before that: {earlier}")
        return timed_out
