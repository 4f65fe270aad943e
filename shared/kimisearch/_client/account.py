"""An account is a provider, an address and a credential. All its clients in a process share one `Account`."""

import hashlib
import math
import time

from cachetools import TTLCache

from kimisearch._auth.credential import Auth
from kimisearch._exceptions import KimiSearchError
from kimisearch._http.loop import per_process
from kimisearch._pacing.queue import Pacer
from kimisearch._providers.base import Provider
from kimisearch._settings.resolve import Service
from kimisearch._stores.store import Ledger

_IDLE = 900  # Seconds after its last call for which an account is kept in memory.
_PLAN_MEMORY = 3600  # Seconds after which a plan may have been upgraded.
_FIRST_TEST, _RAREST_TEST = 2.0, 15.0  # Seconds between tests of a service that is down.


class Outage:
    """The memory that a service is down, which lets calls go straight to a fallback."""

    def __init__(self) -> None:
        self.error: KimiSearchError | None = None
        """Why it is taken to be down, or None while it is up."""
        self.ended_at = -math.inf
        self._pause = _FIRST_TEST
        self._test_at = 0.0

    def note(self, error: KimiSearchError) -> None:
        if self.error is None or self._test_at == math.inf:
            self._pause = min(2 * self._pause, _RAREST_TEST) if self.error else _FIRST_TEST
            self._test_at = time.monotonic() + self._pause
        self.error = error

    def end(self) -> None:
        if self.error:
            self.error, self.ended_at = None, time.monotonic()

    def claim_a_test(self) -> bool:
        """Whether this call is the one to test the service. It must then `note` the outage or `end` it."""
        if is_due := time.monotonic() >= self._test_at:
            self._test_at = math.inf
        return is_due


class Account:
    def __init__(self, name: str) -> None:
        self.name = name
        self.outage = Outage()
        self._pacers: dict[object, Pacer] = {}
        self._lower_plan: Provider | None = None
        self._plan_expires = -math.inf

    @property
    def lower_plan(self) -> Provider | None:
        """The provider to use, if the plan was found to lack what the usual one asks for."""
        return self._lower_plan if time.monotonic() < self._plan_expires else None

    def note_plan(self, provider: Provider) -> None:
        self._lower_plan, self._plan_expires = provider, time.monotonic() + _PLAN_MEMORY

    def pacer(self, quota: str, ledger: Ledger, rate_limit: float | None, patience: float) -> Pacer:
        """The queue of the clients with these settings. All of an account's queues draw on one pace."""
        if (key := (quota, ledger, rate_limit, patience)) not in self._pacers:
            self._pacers[key] = Pacer(ledger, f"pace:{digest(self.name, quota)}", rate_limit, patience)
        return self._pacers[key]


@per_process
def _accounts() -> TTLCache[str, Account]:
    return TTLCache(math.inf, _IDLE)


def account_of(service: Service, auth: Auth) -> Account:
    # With no key, the headers are the credential, as they are behind a proxy's Basic login.
    secrets = [auth.login or auth.key] if auth.key else [value for _, value in service.headers]
    name = digest(
        service.provider.name, service.route.base_url, *(s.get_secret_value() for s in secrets if s)
    )
    _accounts()[name] = account = _accounts().get(name) or Account(name)
    return account


def digest(*parts: object) -> str:
    """A name that stands for some values in any process, and does not give them away."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
