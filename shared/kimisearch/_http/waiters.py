"""Tasks that wait for something to come free, and are woken one at a time."""

import asyncio
from collections import deque


class Waiters:
    def __init__(self) -> None:
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def wait(self) -> None:
        """A task that is cancelled just as it is woken passes that on."""
        self._waiting.append(woken := asyncio.get_running_loop().create_future())
        try:
            await woken
        except asyncio.CancelledError:
            if not woken.cancelled():
                self.wake_one()
            raise

    def wake_one(self) -> None:
        while self._waiting:
            if not (woken := self._waiting.popleft()).done():
                woken.set_result(None)
                return
