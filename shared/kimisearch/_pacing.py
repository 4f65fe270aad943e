"""A fair queue in front of one endpoint, which learns the service's limits from its refusals."""

import asyncio
import heapq
import itertools
import logging
import math
import random
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._wire import Limit

logger = logging.getLogger("kimisearch")

# We count a second as a little longer, because requests do not all take the same time to arrive.
_SECOND = 1.05
# Each call in flight holds a socket. The top tier, 50 calls a second of 4 s each, needs 200.
_MAX_IN_FLIGHT = 256
# How long a learnt limit stands before one more request tests it: at first, and after failed tests.
_FIRST_PROBE, _RAREST_PROBE = 6.0, 60.0
# One wild header must not shut a long-lived client for good.
_LONGEST_WAIT = 600


def back_off(failures: int) -> float:
    """A jittered pause that doubles with each failure, up to 4 s."""
    return 0.25 * 2.0 ** min(failures, 4) * random.uniform(0.5, 1)


@dataclass(slots=True)
class Turn:
    at: float
    refused: bool = False


class _Waiter(NamedTuple):
    place: float
    ticket: int
    arrival: float
    granted: asyncio.Future[Turn]


class _Learnt:
    """A limit that refusals lower. While calls wait for it and none is refused, it is raised ever faster."""

    def __init__(self) -> None:
        self.calls = math.inf
        self._step = 0
        self._pause = _FIRST_PROBE
        self._probe_at = 0.0

    @property
    def probing(self) -> bool:
        return self._step > 0

    def lower(self, calls: float, now: float) -> None:
        if self.probing:
            self._pause = min(2 * self._pause, _RAREST_PROBE)
        self.calls, self._step, self._probe_at = calls, 0, now + self._pause

    def probe(self, now: float) -> bool:
        if now < self._probe_at:
            return False
        self._step = 2 * self._step or 1
        self.calls += self._step
        self._probe_at = now + _SECOND
        return True


class Pacer:
    """Gives out turns, oldest call first. A call that was refused keeps its place.

    A call waits for as long as the service serves others. It fails only once the service has
    refused everything for `patience` seconds, or has asked for a longer wait than that.
    """

    def __init__(self, rate_limit: float | None, patience: float) -> None:
        self._ceiling = rate_limit or math.inf
        self._patience = patience
        self._rate, self._width = _Learnt(), _Learnt()
        self._queue: list[_Waiter] = []
        self._tickets = itertools.count()
        self._recent: deque[Turn] = deque()
        self._in_flight = 0
        self._timer: asyncio.TimerHandle | None = None
        self._served_at = self._refused_at = self._closed_until = -math.inf
        self._refused_rounds = 0
        self._refusal: KimiSearchError | None = None

    async def turn(self, arrival: float, *, at_the_back: bool = False) -> Turn:
        """Wait for a turn, which must be handed back with `done`."""
        granted: asyncio.Future[Turn] = asyncio.get_running_loop().create_future()
        waiter = _Waiter(time.monotonic() if at_the_back else arrival, next(self._tickets), arrival, granted)
        heapq.heappush(self._queue, waiter)
        self._fail_hopeless([waiter])
        self._advance()
        if not granted.done():
            logger.debug("Waiting for a turn under the rate limit, with %d in the queue.", len(self._queue))
        try:
            return await granted
        except asyncio.CancelledError:
            if granted.done() and not granted.cancelled() and not granted.exception():
                self.done(granted.result())
            raise

    def done(self, turn: Turn) -> None:
        self._in_flight -= 1
        if not turn.refused:
            self._served_at, self._refused_rounds = time.monotonic(), 0
        self._fail_hopeless(self._queue)
        self._advance()

    def refused(self, turn: Turn, limit: Limit, error: KimiSearchError) -> None:
        """Learn from a refusal, before the turn is handed back."""
        now, turn.refused, self._refusal = time.monotonic(), True, error
        if limit.concurrent:
            self._width.lower(max(limit.calls or self._in_flight - 1, 1), now)
        elif limit.calls:
            self._rate.lower(max(limit.calls, 1 / _LONGEST_WAIT), now)
        else:  # The limit is not stated, so take what got through. A stray refusal teaches nothing.
            last = [recent.refused for recent in self._recent if recent.at > now - _SECOND]
            if self._rate.probing or sum(last) >= max(2, len(last) / 4):
                self._rate.lower(min(max(last.count(False), 1), self._rate.calls), now)
        new_round = turn.at > self._refused_at  # Requests that were sent together count as one.
        pause = back_off(self._refused_rounds) if new_round else 0
        if limit.wait:  # Return just as a window opens, when our chance against other processes is best.
            pause = min(limit.wait, _LONGEST_WAIT) + int(pause) + random.uniform(0, 0.05)
        self._closed_until = max(self._closed_until, now + pause)
        if new_round:
            self._refused_at, self._refused_rounds = now, self._refused_rounds + 1
            logger.info("Rate limited; waiting %.1f s. %s", pause, error)

    def _fail_hopeless(self, waiters: list[_Waiter]) -> None:
        """Fail the calls whose patience ends before the next turn, unless a reply may yet change that."""
        if self._refusal is None or self._in_flight or self._closed_until <= (now := time.monotonic()):
            return
        slot, window = self._next_slot(now)
        for waiter in waiters:
            deadline = max(waiter.arrival, self._served_at + window) + self._patience
            if max(slot, self._closed_until) > deadline and not waiter.granted.done():
                waiter.granted.set_exception(reworded(self._refusal, str(self._refusal)))

    def _advance(self) -> None:
        """Start every call that may start now, and set a timer for the next."""
        if self._timer:
            self._timer.cancel()
        while self._queue:
            now, granted = time.monotonic(), self._queue[0].granted
            if granted.done():
                heapq.heappop(self._queue)
            elif (start := max(self._next_slot(now)[0], self._closed_until)) > now:
                by_learnt_rate = self._closed_until <= now and self._rate.calls < self._ceiling
                if self._refused_rounds or not by_learnt_rate or not self._rate.probe(now):
                    self._timer = asyncio.get_running_loop().call_later(start - now, self._advance)
                    return
            elif self._in_flight >= min(self._width.calls, _MAX_IN_FLIGHT):
                if self._in_flight >= _MAX_IN_FLIGHT or not self._width.probe(now):
                    return
            else:
                self._in_flight += 1
                self._recent.append(turn := Turn(now))
                granted.set_result(turn)

    def _next_slot(self, now: float) -> tuple[float, float]:
        """When the rate allows another request, and the span over which requests are counted."""
        rate = min(self._ceiling, self._rate.calls, 1 if self._refused_rounds > 2 else 1e9)
        burst = 1 if rate % 1 else int(rate)
        window = _SECOND * burst / rate
        while self._recent and self._recent[0].at <= now - window:
            self._recent.popleft()
        return (self._recent[-burst].at + window if len(self._recent) >= burst else now), window
