"""When a request may go to a host, and the time that a page has, which its waits do not use up."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field
from heapq import heappop, heappush
from weakref import WeakValueDictionary

from kimisearch._exceptions import InvalidRequestError, TimedOutError
from kimisearch._http.deadline import Deadline, OnWait
from kimisearch._http.loop import per_process

PAGE_TIME = 30.0
_SLACK = 0.05  # Seconds that are too few to speak of.
_MOST_AT_ONCE = 6
_LONGEST_WAIT = 180.0  # Seconds for which a host may refuse everything before nobody waits for it.
_LONGEST_PAUSE = 600.0
_FIRST_GAP, _WIDEST_GAP, _SLOWDOWN = 0.05, 1.0, 1.5
_RECOVERY = 80  # After this many answers the gap is half as wide, and after twice as many it is all but gone.
_MEMORY = 60.0  # Seconds without a request, after which a host's refusals are forgotten.


class OutOfTimeError(InvalidRequestError):
    """The caller could not wait for the host. One that is patient may still get the page."""


class Clock:
    """A page has `seconds` of its own, up to `PAGE_TIME`, and waiting in a queue does not use them up.

    The whole visit ends after `seconds` too, unless it is `patient`. `on_wait` is entered for each wait.
    """

    def __init__(
        self, seconds: float = PAGE_TIME, *, patient: bool = False, on_wait: OnWait = nullcontext
    ) -> None:
        self.is_patient = patient
        self.started_at = time.monotonic()
        self.give_up_at = math.inf if patient else self.started_at + seconds
        self._seconds, self._on_wait = seconds, on_wait
        self._own_time = Deadline(min(seconds, PAGE_TIME))
        self._has_waited = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Count the time of a block, and end it when none is left."""
        whole_visit = asyncio.timeout(self.give_up_at - time.monotonic())
        try:
            async with whole_visit, self._own_time.running() as self._timer:
                yield
        except (TimeoutError, TimedOutError):
            raise self.error() from None

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Inside `running`, a wait in a queue."""
        since = time.monotonic()
        try:
            with self._own_time.stopped(self._timer), self._on_wait():
                yield
        finally:
            self._has_waited |= time.monotonic() - since > _SLACK

    def error(self) -> InvalidRequestError:
        if self._has_waited and time.monotonic() >= self.give_up_at - _SLACK:
            return OutOfTimeError(
                f"This page was not read within {self._seconds:.3g} s, since it had to wait for its turn. "
                "Try again later, or use another source."
            )
        seconds = self._own_time.timeout
        return InvalidRequestError(f"This page was not read within {seconds:.3g} s. Use another source.")


@dataclass(order=True)
class _Waiter:
    give_up_at: float
    asked_at: float
    least_gap: float = field(compare=False)
    turn: asyncio.Future[None] = field(compare=False)


class Host:
    """The queue for one host. Times are those of `time.monotonic`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._queue: list[_Waiter] = []
        self._in_flight = 0
        self._timer: asyncio.TimerHandle | None = None
        self._last_start = self._paused_until = self._slowed_at = -math.inf
        self._refusing_since: float | None = None
        self._status = 0
        self._slowed_gap, self._answers_since = 0.0, 0

    async def wait_for_turn(self, asked_at: float, give_up_at: float, least_gap: float = 0) -> None:
        """The most urgent request goes first, and then the oldest. It must be made inside `turn`."""
        if error := self._too_long_a_pause(give_up_at):
            raise error
        turn = asyncio.get_running_loop().create_future()
        heappush(self._queue, _Waiter(give_up_at, asked_at, least_gap, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and not turn.exception():  # Its turn came at the same moment.
                self._in_flight -= 1
            self._admit()
            raise

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The request whose turn has come is under way for as long as this block."""
        try:
            yield
        finally:
            self._in_flight -= 1
            self._admit()

    def answered(self) -> None:
        self._refusing_since = None
        self._answers_since += 1

    def pause(self, status: int, seconds: float) -> None:
        """Send nothing for this long, since the host has refused a request with this status."""
        now = time.monotonic()
        self._refusing_since = self._refusing_since or now
        self._status = status
        self._paused_until = max(self._paused_until, now + min(seconds, _LONGEST_PAUSE))
        for waiter in self._queue:
            if not waiter.turn.done() and (error := self._too_long_a_pause(waiter.give_up_at)):
                waiter.turn.set_exception(error)

    def slow_down(self, sent_at: float) -> None:
        """Widen the gap between requests, once for all those that were sent at the old pace."""
        if sent_at > self._slowed_at:
            self._slowed_gap = min(max(self.gap * _SLOWDOWN, _FIRST_GAP), _WIDEST_GAP)
            self._slowed_at, self._answers_since = time.monotonic(), 0

    @property
    def gap(self) -> float:
        """Seconds between requests. It narrows slowly near the pace that was refused, then ever faster."""
        return self._slowed_gap * math.pow(0.5, (self._answers_since / _RECOVERY) ** 2)

    def _too_long_a_pause(self, give_up_at: float) -> InvalidRequestError | None:
        now = time.monotonic()
        waits_until = min(give_up_at, (self._refusing_since or now) + _LONGEST_WAIT)
        if self._paused_until <= max(now, waits_until):
            return None
        kind = InvalidRequestError if give_up_at == math.inf else OutOfTimeError
        error = kind(
            f"The site answered HTTP {self._status}, and is left alone for "
            f"{math.ceil(self._paused_until - now)} s. Try again after that, or use another source."
        )
        error.status_code = self._status
        return error

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._queue and self._in_flight < _MOST_AT_ONCE:
            waiter, now = self._queue[0], time.monotonic()
            if not waiter.turn.done():
                due = max(self._paused_until, self._last_start + max(self.gap, waiter.least_gap))
                if due > now:
                    self._timer = asyncio.get_running_loop().call_later(due - now, self._admit)
                    return
                self._in_flight += 1
                self._last_start = now
                waiter.turn.set_result(None)
            heappop(self._queue)
        if not self._queue and not self._in_flight:
            quiet_for = max(self._paused_until - time.monotonic(), 0) + _MEMORY
            self._timer = asyncio.get_running_loop().call_later(quiet_for, hosts().pop, self._name)


@per_process
def hosts() -> dict[str, Host]:
    """Every host that was visited lately. One that has been quiet for long removes itself."""
    return {}


class Slots:
    """A semaphore of which one host may hold half at most."""

    def __init__(self, count: int) -> None:
        self._all = asyncio.Semaphore(max(count, 1))
        self._share = max(count // 2, 1)
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def take(self, host: str, clock: Clock, held: AsyncExitStack) -> None:
        """Wait for a slot with the clock stopped. It is given back when `held` is closed."""
        with clock.stopped():
            await held.enter_async_context(self._shares.setdefault(host, asyncio.Semaphore(self._share)))
            await held.enter_async_context(self._all)
