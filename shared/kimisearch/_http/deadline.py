"""The time that one call has. Everything counts against it, except the wait for a turn in the queue."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager

from kimisearch._exceptions import TimedOutError

OnWait = Callable[[], AbstractContextManager[None]]
"""Entered for each wait for a turn, as `Deadline.queued` is."""
_TOO_LITTLE = 0.05  # With this share of the time left, a new request would be paid for and never answered.


class Deadline:
    def __init__(self, timeout: float, base_url: str = "") -> None:
        self.timeout = self.left = timeout
        self.base_url = base_url
        self.started_at = time.monotonic()
        self._queued = 0
        self._stopped_at = self._time_stopped = 0.0

    @property
    def is_stopped(self) -> bool:
        """Whether the call is waiting for its turn."""
        return self._queued > 0

    def clock(self) -> float:
        """A monotonic clock that stands still while the call waits for its turn."""
        return (self._stopped_at if self.is_stopped else time.monotonic()) - self._time_stopped

    @asynccontextmanager
    async def running(self) -> AsyncIterator[asyncio.Timeout]:
        """Count the time of a block, and end it when none is left. Blocks may run side by side."""
        timer = asyncio.timeout(self.left)
        try:
            async with timer:
                yield timer
        except TimeoutError:
            raise self.error() from None
        finally:
            self.left = min(self.left, seconds_left(timer))

    @contextmanager
    def stopped(self, timer: asyncio.Timeout) -> Iterator[None]:
        """Inside `running`, a block that does not count."""
        left = seconds_left(timer)
        timer.reschedule(None)
        try:
            with self.queued():
                yield
        finally:
            timer.reschedule(asyncio.get_running_loop().time() + left)

    @contextmanager
    def queued(self) -> Iterator[None]:
        """A block in which the call waits for its turn, as the calls that have joined it can see."""
        if not self.is_stopped:
            self._stopped_at = time.monotonic()
        self._queued += 1
        try:
            yield
        finally:
            self._queued -= 1
            if not self.is_stopped:
                self._time_stopped += time.monotonic() - self._stopped_at

    def shorten(self, timeout: float) -> None:
        self.timeout, self.left = min(self.timeout, timeout), min(self.left, timeout)

    def check(self) -> None:
        """Raise if there is too little time left to start a request."""
        if self.left < _TOO_LITTLE * self.timeout:
            raise self.error()

    def error(self) -> TimedOutError:
        return TimedOutError(
            f"The call to {self.base_url} timed out after {self.timeout:g} s. Try again, or raise timeout.",
            transient=True,
        )


def seconds_left(timer: asyncio.Timeout) -> float:
    return (timer.when() or 0) - asyncio.get_running_loop().time()
