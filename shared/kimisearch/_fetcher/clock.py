"""The time that one page has."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext

from kimisearch._exceptions import InvalidRequestError, TimedOutError
from kimisearch._http.deadline import Deadline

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
