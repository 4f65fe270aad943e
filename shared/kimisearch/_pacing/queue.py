"""This process's fair queue for the turns of one account, which it takes from the shared `Pace`."""

import asyncio
import heapq
import itertools
import logging
import math
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter

from kimisearch._exceptions import KimiSearchError, RateLimitError, reworded
from kimisearch._http.connections import most_connections
from kimisearch._http.messages import Limit
from kimisearch._pacing.pace import FIRST_PROBE, SECOND, Grant, Pace
from kimisearch._stores.store import Records, longest_wait

T = TypeVar("T")
logger = logging.getLogger("kimisearch")

# Each call in flight holds a socket. The top tier, 50 calls a second of 4 s each, needs 200.
_MAX_IN_FLIGHT = 256
_ON_TIME = 0.03  # Seconds after its turn in which a request must go out. The rest of `SECOND` allows for it.
_JITTER = 0.01  # Seconds, at most, by which processes that wake together are spread.
# With no limit known, the turns of this many seconds at the present load are taken in one step.
_TAKEN_AHEAD = 0.02
_TOO_MANY = "The service refuses this account's requests as too many."
_RECORD = TypeAdapter(Pace)


@dataclass(slots=True)
class Turn:
    booked_at: float
    """By the clock of the store."""
    load: int
    granted_at: float
    is_refused: bool = False
    store_took: float = 0
    """The seconds of the wait that went on the store, and not on the pace."""


class _Waiter(NamedTuple):
    place: float
    ticket: int
    arrival: float
    granted: asyncio.Future[Turn]
    late: Turn | None


@dataclass(slots=True)
class _News:
    """What this process knows and the shared record does not yet."""

    answers: int = 0
    load: int = 0
    unused: list[float] = field(default_factory=list)
    """When each turn was booked that no request went out on."""


class Pacer:
    """Gives out turns, oldest call first. A call that was refused keeps its place.

    A call waits for as long as the service serves others. It fails only once the service has
    refused everything for `max_wait` seconds, or has asked for a longer wait than that.
    """

    def __init__(self, records: Records, name: str, rate_limit: float | None, max_wait: float) -> None:
        self._records, self._name = records, name
        self._ceiling, self._max_wait = rate_limit or math.inf, max_wait
        self._queue: list[_Waiter] = []
        self._tickets = itertools.count()
        self._in_flight = self._renewing = 0
        self._most_in_flight, self._raise_most_at = math.inf, 0.0  # This limit is the process's own.
        self._news = _News()
        self._spare: list[Turn] = []
        self._is_limited = self._has_been_answered = False
        self._refusal: KimiSearchError = RateLimitError(_TOO_MANY, transient=True)
        self._dispatcher: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()

    async def turn(self, arrival: float, *, at_the_back: bool = False) -> Turn:
        """Wait for a turn, which must be handed back with `done`."""
        has_a_spare = self._spare and time.monotonic() - self._spare[-1].granted_at < _ON_TIME
        if has_a_spare and not self._queue and self._is_free() and self._room():
            self._in_flight += 1
            return self._spare.pop()
        return await self._wait(time.monotonic() if at_the_back else arrival, arrival, None)

    def is_late(self, turn: Turn) -> bool:
        """Whether a turn must be renewed, which is needless while calls flow and no limit is known."""
        return not self._is_free() and time.monotonic() - turn.granted_at > _ON_TIME

    async def renew(self, turn: Turn, arrival: float) -> None:
        """Swap a turn that has gone by, as in a slow handshake, for the next one."""
        self._news.unused.append(turn.booked_at)
        self._renewing += 1
        try:
            await self._wait(-math.inf, arrival, turn)
        finally:
            self._renewing -= 1

    def done(self, turn: Turn, *, answered: bool) -> None:
        self._in_flight -= 1
        if answered and not turn.is_refused:
            self._news.answers += 1
            self._news.load = max(self._news.load, turn.load)
            self._has_been_answered = True
        if self._queue or self._is_limited:  # Otherwise the news can wait for the next turn.
            self._wake()

    async def refused(self, turn: Turn, limit: Limit, error: KimiSearchError) -> None:
        """Learn from a refusal, before the turn is handed back."""
        turn.is_refused = self._is_limited = True
        self._refusal = error
        if limit.concurrent:
            self._most_in_flight = max(limit.calls or self._in_flight - 1, 1)
            self._raise_most_at = time.monotonic() + FIRST_PROBE
        pause = await self._update(lambda pace, now: pace.refused(now, turn.booked_at, limit))
        if pause is not None:
            logger.info("Rate limited; waiting %.1f s. %s", pause, error)

    def _is_free(self) -> bool:
        return self._has_been_answered and not self._is_limited and self._ceiling == math.inf

    def turn_away(self, error: KimiSearchError) -> None:
        """Fail every call that waits."""
        for waiter in self._queue:
            if not waiter.granted.done():
                waiter.granted.set_exception(reworded(error, str(error)))

    async def _wait(self, place: float, arrival: float, late: Turn | None) -> Turn:
        granted: asyncio.Future[Turn] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, _Waiter(place, next(self._tickets), arrival, granted, late))
        self._wake()
        try:
            return await granted
        except asyncio.CancelledError:
            if not late and granted.done() and not granted.cancelled() and not granted.exception():
                self.done(granted.result(), answered=False)
            raise

    def _wake(self) -> None:
        self._changed.set()
        self._dispatcher = self._dispatcher or asyncio.create_task(self._dispatch())

    async def _dispatch(self) -> None:
        """Take turns from the record and hand them out, until nobody waits."""
        try:
            while self._changed.is_set() or self._first():
                self._changed.clear()
                wanted, asked_at = self._wanted(), time.monotonic()
                spare = int(self._news.load * _TAKEN_AHEAD) if wanted and self._is_free() else 0
                take = partial(Pace.take, wanted=wanted, ceiling=self._ceiling, spare=spare)
                grant = await self._update(take)
                self._hand_out(grant, asked_at)
                if first := self._first():
                    await self._sleep(grant, grant.turns < wanted, asked_at, first.arrival)
        finally:
            self._dispatcher = None

    async def _sleep(self, grant: Grant, is_short: bool, asked_at: float, first_arrival: float) -> None:
        """Until there may be another turn. Other processes change the record too, so a second is the most."""
        now, pause = time.monotonic(), SECOND
        if is_short:
            # Of the processes that wait for one turn, that with the oldest call tends to wake first.
            jitter = random.uniform(0, _JITTER) / (1 + now - first_arrival)
            pause = min(asked_at + grant.wait - now + jitter, SECOND)
        with suppress(TimeoutError):
            async with asyncio.timeout(pause):
                await self._changed.wait()

    def _first(self) -> _Waiter | None:
        while self._queue and self._queue[0].granted.done():
            heapq.heappop(self._queue)
        return self._queue[0] if self._queue else None

    def _wanted(self) -> int:
        if not self._first():
            return 0
        if self._in_flight >= self._most_in_flight and (now := time.monotonic()) >= self._raise_most_at:
            self._most_in_flight, self._raise_most_at = self._most_in_flight + 1, now + SECOND
        return min(len(self._queue), self._room() + self._renewing)

    def _room(self) -> int:
        """How many more calls may be in flight."""
        return max(int(min(self._most_in_flight, _MAX_IN_FLIGHT, most_connections())) - self._in_flight, 0)

    def _hand_out(self, grant: Grant, asked_at: float) -> None:
        now, self._is_limited = time.monotonic(), grant.is_limited
        for _ in range(grant.turns):
            waiter = self._first()
            if waiter is None or not (waiter.late or self._room()):
                self._spare.append(Turn(grant.at, grant.load, now))
            elif waiter.late:
                waiter.late.booked_at, waiter.late.granted_at = grant.at, now
                waiter.granted.set_result(waiter.late)
            else:
                self._in_flight += 1
                store_took = now - max(asked_at, waiter.arrival)
                waiter.granted.set_result(Turn(grant.at, grant.load, now, store_took=store_took))
        if grant.unserved_for is not None and self._in_flight == self._renewing:  # No reply can change that.
            for waiter in self._queue:
                refused_for = min(now - waiter.arrival, grant.unserved_for)
                if refused_for + grant.wait > self._max_wait and not waiter.granted.done():
                    message = f"{self._refusal} The next request may go out in {math.ceil(grant.wait)} s."
                    waiter.granted.set_exception(reworded(self._refusal, message))

    async def _update(self, use: Callable[[Pace, float], T]) -> T:
        """Bring the shared record up to date with this process's news, and use it, in one step."""
        news, self._news = self._news, _News()
        news.unused += [turn.booked_at for turn in self._spare]
        self._spare.clear()

        def change(record: bytes | None, now: float) -> tuple[bytes, T]:
            pace = _read(record, now)
            if news.answers:
                pace.served(now, news.answers, news.load)
            for booked_at in news.unused:
                pace.give_back(now, booked_at)
            result = use(pace, now)
            return _RECORD.dump_json(pace), result

        return await self._records.update(self._name, change, longest_wait(self._max_wait))


def _read(record: bytes | None, now: float) -> Pace:
    with suppress(ValueError):  # A damaged record is a cold start.
        if record and (pace := _RECORD.validate_json(record)).rate > 0 and not pace.is_from_the_future(now):
            return pace
    return Pace()
