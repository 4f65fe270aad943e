"""Counting what a client spends, and holding it to `max_paid_calls`."""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

from pydantic import SecretStr

from kimisearch._client.account import digest
from kimisearch._client.exchange import Exchange
from kimisearch._exceptions import QuotaExceededError
from kimisearch._http.deadline import OnWait
from kimisearch._settings.resolve import Settings


@dataclass(frozen=True)
class Usage:
    """What a client's calls have come to, with those that its fallback answered."""

    paid: int = 0
    """Requests that a service charges for, or may: one that was sent and never answered counts too."""
    cached: int = 0
    """Calls that were answered without a request of their own."""
    failed: int = 0
    """Calls that ended in an error."""
    cost: float = 0
    """An estimate in US dollars, for the services whose prices are known."""


class SpendingLimitError(QuotaExceededError):
    """The user's own limit is reached, so no fallback should go on spending."""


class Meter:
    def __init__(self, max_paid_calls: int | None) -> None:
        self.usage, self._most = Usage(), sys.maxsize if max_paid_calls is None else max_paid_calls
        self._loop: asyncio.AbstractEventLoop | None = None

    async def reserve(self, on_wait: OnWait) -> None:
        """Hold one paid call. At the limit, wait for those in flight, which may yet turn out to be free."""
        if self._loop is not (loop := asyncio.get_running_loop()):  # A forked child has none in flight.
            self._loop, self._unreserved = loop, asyncio.Semaphore(self._most - self.usage.paid)
        if self.usage.paid < self._most:
            with on_wait() if self._unreserved.locked() else nullcontext():
                await self._unreserved.acquire()
        if self.usage.paid >= self._most:
            self._unreserved.release()  # Each call that waits wakes the next, so that all of them fail.
            raise SpendingLimitError(
                f"This client has made the {self._most} paid calls that max_paid_calls allows. "
                "Trying again will not help: work with what you have."
            )

    def settle(self, *, is_paid: bool, price: float | None) -> None:
        if is_paid:
            self.count(paid=1, cost=price or 0)
        if not is_paid or self.usage.paid == self._most:
            self._unreserved.release()

    def count(self, *, paid: int = 0, cached: int = 0, failed: int = 0, cost: float = 0) -> None:
        old = self.usage
        total_cost = round(old.cost + cost, 6)
        self.usage = Usage(old.paid + paid, old.cached + cached, old.failed + failed, total_cost)


_lasting_meters: dict[str, Meter] = {}


def lasting_meter(settings: Settings) -> Meter:
    """One that outlives its clients, or a tool that is built for each request would never reach its limit.

    A key function counts by its name, since each request may make a new one.
    """
    key: object = settings.key.value
    if isinstance(key, SecretStr):
        key = key.get_secret_value()
    elif callable(key):
        key = getattr(key, "__qualname__", type(key).__qualname__)
    name = digest(settings.service.route.base_url, key, settings.max_paid_calls)
    return _lasting_meters.setdefault(name, Meter(settings.max_paid_calls))


@asynccontextmanager
async def billed(meters: Sequence[Meter], exchange: Exchange, on_wait: OnWait) -> AsyncIterator[None]:
    """Hold a paid call on each meter while the exchange is made, and count it if the service will."""
    price = exchange.service.provider.price(exchange.request)
    reserved: list[Meter] = []
    try:
        if price != 0:
            for meter in meters:
                await meter.reserve(on_wait)
                reserved.append(meter)
        yield
    finally:
        for meter in reserved:
            meter.settle(is_paid=exchange.is_billed, price=price)
