"""An account is a provider, an address and a credential. All its clients in a process share one `Account`."""

import hashlib
import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable

from cachetools import LRUCache, TLRUCache, TTLCache

from kimisearch._auth.credential import Auth
from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._http.loop import per_process
from kimisearch._pacing.queue import Pacer
from kimisearch._providers.base import Provider
from kimisearch._settings.resolve import Service
from kimisearch._stores.store import Records

_IDLE = 900  # Seconds after its last call for which an account is kept in memory.
_PLAN_MEMORY = 3600  # Seconds after which a plan may have been upgraded.
_SUSPENSION = 600  # Seconds without a request after risk control has refused one.
_MOST_READINGS, _COPIES_TRACKED = 4096, 4
_FIRST_PROBE, _RAREST_PROBE = 2.0, 15.0  # Seconds between probes of a service that is down.
_MOST_DIVERTED = 10_000


class CircuitBreaker:
    """While a service is down, calls that have a fallback do not wait for it.

    Closed, it admits every request. Open, it admits one probe now and then, whose success closes it.
    """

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


class Account:
    def __init__(self, name: str) -> None:
        self.name = name
        self.breakers: defaultdict[tuple[float, int], CircuitBreaker] = defaultdict(CircuitBreaker)
        """By `timeout` and `max_retries`. What some clients give up on, others may well wait out."""
        self.lower_plans: TTLCache[str, Provider] = TTLCache(1, _PLAN_MEMORY)
        """By its name, the provider to use if the plan was found to lack what the usual one asks for."""
        self._readings: LRUCache[Hashable, LRUCache[int, set[int]]] = LRUCache(_MOST_READINGS)
        self._pacers: dict[object, Pacer] = {}
        self._suspended_by: KimiSearchError | None = None
        self._suspension_ends = -math.inf

    def suspend(self, error: KimiSearchError) -> None:
        """Fail the calls that wait for a turn, and send nothing for a while."""
        self._suspended_by = reworded(error, str(error))  # Without the frames that it came through.
        self._suspension_ends = time.monotonic() + _SUSPENSION
        for pacer in self._pacers.values():
            pacer.turn_away(error)

    def raise_if_suspended(self) -> None:
        if self._suspended_by and time.monotonic() < self._suspension_ends:
            raise reworded(self._suspended_by, str(self._suspended_by))

    def record_part(self, reading: Hashable, markdown: str, part: int) -> bool:
        """Record that a part of a page is read. Return whether the part before came from another copy."""
        copies = self._readings.setdefault(reading, LRUCache(_COPIES_TRACKED))
        parts = copies.setdefault(hash(markdown), set())
        parts.add(part)
        return part > 1 and len(copies) > 1 and part - 1 not in parts

    def pacer(self, quota: str, records: Records, rate_limit: float | None, max_wait: float) -> Pacer:
        """The queue of the clients with these settings. All of an account's queues draw on one pace."""
        if (key := (quota, records, rate_limit, max_wait)) not in self._pacers:
            self._pacers[key] = Pacer(records, f"pace:{digest(self.name, quota)}", rate_limit, max_wait)
        return self._pacers[key]


_accounts: Callable[[], TTLCache[str, Account]] = per_process(lambda: TTLCache(math.inf, _IDLE))


def account_of(service: Service, auth: Auth) -> Account:
    # With no key, the headers are the credential, as they are behind a proxy's Basic login.
    secrets = [auth.login or auth.key] if auth.key else [value for _, value in service.headers]
    revealed = (secret.get_secret_value() for secret in secrets if secret)
    name = digest(service.provider.name, service.route.base_url, *revealed)
    accounts = _accounts()
    accounts[name] = account = accounts.get(name) or Account(name)  # Setting it renews its time.
    return account


def digest(*parts: object) -> str:
    """A name that stands for some values in any process, and does not give them away."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
