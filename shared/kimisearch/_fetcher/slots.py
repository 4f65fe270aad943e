"""Sharing something scarce between hosts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class Slots:
    """A semaphore of which one host may hold half at most."""

    def __init__(self, count: int) -> None:
        self._all = asyncio.Semaphore(max(count, 1))
        self._share = max(count // 2, 1)
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def held(self, host: str) -> AsyncIterator[None]:
        share = self._shares.setdefault(host, asyncio.Semaphore(self._share))
        async with share, self._all:
            yield
