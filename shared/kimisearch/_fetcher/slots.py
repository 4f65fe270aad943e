"""Sharing something scarce between hosts."""

import asyncio
from contextlib import AsyncExitStack
from weakref import WeakValueDictionary

from kimisearch._fetcher.clock import Clock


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
