"""Counting what a client spends, and holding it to `max_paid_calls`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from dataclasses import dataclass, replace

from pydantic import SecretStr

from kimisearch._client.account import digest
from kimisearch._client.exchange import Exchange
from kimisearch._exceptions import QuotaExceededError
from kimisearch._settings.resolve import Settings

OnWait = Callable[[], AbstractContextManager[None]]
"""Entered for each wait at the limit."""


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
        self.usage, self._most = Usage(), max_paid_calls
        self._loop: asyncio.AbstractEventLoop | None = None
        self._reserved = 0
        self._settled = asyncio.Event()

    async def reserve(self, on_wait: OnWait) -> None:
        """Hold one paid call. At the limit, wait for those in flight, which may yet turn out to be free."""
        if self._loop is not (loop := asyncio.get_running_loop()):  # A forked child has none in flight.
            self._loop, self._reserved, self._settled = loop, 0, asyncio.Event()
            self._line = asyncio.Lock()  # Only the first in line waits for `_settled`.
        if self._is_full():
            with on_wait():
                async with self._line:
                    while self._is_full() and self._reserved:
                        self._settled.clear()
                        await self._settled.wait()
        if self._is_full():
            raise SpendingLimitError(
                f"This client has made the {self._most} paid calls that max_paid_calls allows. "
                "Trying again will not help: work with what you have."
            )
        self._reserved += 1

    def settle(self, *, is_paid: bool, price: float | None) -> None:
        self._reserved -= 1
        if is_paid:
            cost = round(self.usage.cost + (price or 0), 6)
            self.usage = replace(self.usage, paid=self.usage.paid + 1, cost=cost)
        self._settled.set()

    def _is_full(self) -> bool:
        return self._most is not None and self.usage.paid + self._reserved >= self._most

    def count_cached(self) -> None:
        self.usage = replace(self.usage, cached=self.usage.cached + 1)

    def count_failed(self) -> None:
        self.usage = replace(self.usage, failed=self.usage.failed + 1)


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
