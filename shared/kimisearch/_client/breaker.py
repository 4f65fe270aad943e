"""A circuit breaker: while a service is down, calls that have a fallback do not wait for it."""

import math
import time
from collections.abc import Hashable

from cachetools import TLRUCache

from kimisearch._exceptions import KimiSearchError, reworded

_FIRST_PROBE, _RAREST_PROBE = 2.0, 15.0  # Seconds between probes of a service that is down.
_MOST_DIVERTED = 10_000


class CircuitBreaker:
    """Closed, it admits every request. Open, it admits one probe now and then, whose success closes it."""

    def __init__(self) -> None:
        self._error: KimiSearchError | None = None
        self._pause = _FIRST_PROBE
        self._probe_at = 0.0
        self.diverted: TLRUCache[Hashable, float] = TLRUCache(_MOST_DIVERTED, lambda _, ttl, now: now + ttl)
        """What a fallback has answered, and for how many seconds its cache keeps that."""

    @property
    def is_open(self) -> bool:
        return self._error is not None

    def admit(self) -> bool:
        """Whether the request is the probe. It raises the outage's error for one that may not go out."""
        if self._error is None:
            return False
        if time.monotonic() < self._probe_at:
            raise reworded(self._error, str(self._error))
        self._probe_at = math.inf
        return True

    def open(self, error: KimiSearchError, *, is_the_probe: bool) -> None:
        if is_the_probe or self._error is None:
            self._pause = min(2 * self._pause, _RAREST_PROBE) if self._error else _FIRST_PROBE
            self._probe_at = time.monotonic() + self._pause
        self._error = reworded(error, str(error))  # Without the frames that it came through.

    def close(self) -> None:
        self._error = None

    def end_probe(self) -> None:
        """If the probe showed nothing, as when its page was at fault, the next request is one too."""
        if self._probe_at == math.inf:
            self._probe_at = 0
