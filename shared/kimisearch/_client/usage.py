"""Counting what a client spends, and holding it to `max_paid_calls`."""

import asyncio
from dataclasses import dataclass, replace

from kimisearch._exceptions import QuotaExceededError


@dataclass(frozen=True)
class Usage:
    """What a client's calls have come to, with those that its fallback answered."""

    paid: int = 0
    """Calls that a service charges for. Those that failed or found nothing are free."""
    cached: int = 0
    """Calls that were answered without a request of their own."""
    failed: int = 0
    """Calls that ended in an error."""
    cost: float = 0
    """An estimate in US dollars, for the services whose prices are known."""


class SpendingLimitError(QuotaExceededError):
    """The user's own limit is reached, so no fallback should go on spending."""


class Meter:
    def __init__(self, max_paid_calls: int | None, usage: Usage) -> None:
        self.usage, self._most = usage, max_paid_calls
        self._turnstile = asyncio.Lock()
        self._settled = asyncio.Event()
        self._reserved = 0

    async def reserve(self) -> None:
        """Hold one paid call. At the limit, wait for those in flight, which may yet turn out to be free."""
        if self._most is not None:
            async with self._turnstile:
                while self.usage.paid + self._reserved >= self._most:
                    if not self._reserved:
                        raise SpendingLimitError(
                            f"This client has made the {self._most} paid calls that max_paid_calls allows. "
                            "Trying again will not help: work with what you have."
                        )
                    self._settled.clear()
                    await self._settled.wait()
        self._reserved += 1

    def settle(self, *, is_paid: bool, price: float | None) -> None:
        self._reserved -= 1
        self._settled.set()
        if is_paid:
            self.usage = replace(
                self.usage, paid=self.usage.paid + 1, cost=round(self.usage.cost + (price or 0), 6)
            )

    def count(self, *, cached: bool = False, failed: bool = False) -> None:
        if cached or failed:
            self.usage = replace(
                self.usage, cached=self.usage.cached + cached, failed=self.usage.failed + failed
            )
