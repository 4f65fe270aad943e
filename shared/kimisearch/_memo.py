"""Paying once: identical calls in flight share one request, and successes are kept for a while."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cachetools import TTLCache

from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._models import Page, SearchResponse

T = TypeVar("T")

MAX_BYTES = 64_000_000
_OBJECT_SIZE = 1200  # What a model costs beside its strings, measured with tracemalloc and rounded up.


def _weight(value: SearchResponse | Page) -> int:
    models = [value, *value.results] if isinstance(value, SearchResponse) else [value]
    return sum(_OBJECT_SIZE + sum(map(sys.getsizeof, vars(model).values())) for model in models)


@dataclass(slots=True)
class _Flight(Generic[T]):
    task: asyncio.Task[T]
    callers: int = 0


class Memo:
    def __init__(self, ttl: float) -> None:
        self._kept: TTLCache[Hashable, Any] = TTLCache(MAX_BYTES, ttl, getsizeof=_weight)
        self._flights: dict[Hashable, _Flight[Any]] = {}

    def clear(self) -> None:
        self._kept.clear()

    def recall(self, key: Hashable) -> Any:
        return self._kept.get(key)

    def keep(self, key: Hashable, value: Any) -> None:
        if self._kept.ttl:
            with suppress(ValueError):  # It is larger than the whole cache.
                self._kept[key] = value

    async def once(
        self, keys: Sequence[Hashable], ask: Callable[[], Coroutine[Any, Any, T]]
    ) -> tuple[T, bool]:
        """The answer under any of the keys, else a new one under the first; and whether it was reused."""
        for key in keys if self._kept.currsize else ():
            if (kept := self.recall(key)) is not None:
                return kept, True
        key = next((key for key in keys if key in self._flights), keys[0])
        if not (reused := key in self._flights):
            self._flights[key] = _Flight(asyncio.create_task(self._ask_and_keep(key, ask)))
        flight = self._flights[key]
        flight.callers += 1
        try:
            await asyncio.wait([flight.task])  # Unlike awaiting it, this does not pass on a cancellation.
        finally:
            flight.callers -= 1
            if not flight.callers or flight.task.done():
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]
        if reused and isinstance(error := flight.task.exception(), KimiSearchError):
            raise reworded(error, str(error))
        return flight.task.result(), reused

    async def _ask_and_keep(self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        self.keep(key, value := await ask())
        return value
