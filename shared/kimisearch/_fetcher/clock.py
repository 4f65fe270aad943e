"""The time that one page has."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext

from kimisearch._exceptions import InvalidRequestError

PAGE_TIME = 30.0
_SLACK = 0.05  # Seconds that are too few to speak of.


class OutOfTimeError(InvalidRequestError):
    """The caller could not wait for the host. One that is patient may still get the page."""


class Clock:
    """A page has `seconds` of its own, up to `PAGE_TIME`, and waiting in a queue does not use them up.

    The whole visit ends after `seconds` too, unless it is `patient`. `on_wait` is entered for each wait.
    """

    def __init__(
        self,
        seconds: float = PAGE_TIME,
        *,
        patient: bool = False,
        on_wait: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.is_patient = patient
        self.started_at = time.monotonic()
        self.give_up_at = math.inf if patient else self.started_at + seconds
        self._seconds, self._on_wait = seconds, on_wait
        self._left = min(seconds, PAGE_TIME)
        self._timer: asyncio.Timeout | None = None
        self._counted_to = self.started_at
        self._has_waited = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Count the time of a block, and end it when none is left."""
        try:
            async with asyncio.timeout(None) as self._timer:
                self._resume()
                yield
        except TimeoutError:
            raise self.error() from None
        finally:
            self._count()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Inside `running`, a wait in a queue."""
        self._count()
        self._ring_in(self.give_up_at - time.monotonic())
        try:
            with self._on_wait():
                yield
        finally:
            self._resume()

    def error(self) -> InvalidRequestError:
        if self._has_waited and time.monotonic() >= self.give_up_at - _SLACK:
            return OutOfTimeError(
                f"This page was not read within {self._seconds:.3g} s, since it had to wait for its turn. "
                "Try again later, or use another source."
            )
        seconds = min(self._seconds, PAGE_TIME)
        return InvalidRequestError(f"This page was not read within {seconds:.3g} s. Use another source.")

    def _count(self) -> None:
        now = time.monotonic()
        self._left -= now - self._counted_to
        self._counted_to = now

    def _resume(self) -> None:
        now = time.monotonic()
        self._has_waited = self._has_waited or now - self._counted_to > _SLACK
        self._counted_to = now
        self._ring_in(min(self._left, self.give_up_at - now))

    def _ring_in(self, seconds: float) -> None:
        assert self._timer
        if not self._timer.expired():
            self._timer.reschedule(
                None if seconds == math.inf else asyncio.get_running_loop().time() + seconds
            )
