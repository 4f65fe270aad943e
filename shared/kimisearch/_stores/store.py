"""Where processes share small records and cached answers, and going on without that when it fails."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cachetools import TLRUCache
from pydantic import SecretStr

from kimisearch._http.loop import per_process
from kimisearch._http.proxy import without_login
from kimisearch._stores.protocol import Backend, Change
from kimisearch._stores.sqlite import SqliteBackend

T = TypeVar("T")

logger = logging.getLogger("kimisearch")

MAX_BYTES = 256 * 2**20
"""Of cached answers in one store."""
_RETRY_AFTER = 10  # Seconds to do without a store that has failed.
_THREADS = 8


class StoreDown(Exception):
    """The store cannot be used just now."""


class Store:
    """A backend that raises nothing but `StoreDown`, and is left alone for a while after it fails."""

    def __init__(self, backend: Backend, place: str, log_level: int) -> None:
        self._backend, self._place, self._log_level = backend, place, log_level
        self._threads = asyncio.Semaphore(_THREADS)
        self._down_until = -math.inf

    async def update(self, name: str, change: Change[T], ttl: float) -> T:
        return await self._use(lambda: self._backend.update(name, change, ttl), self._backend.updates_quickly)

    async def get(self, names: Sequence[str]) -> list[bytes]:
        return await self._use(lambda: self._backend.get(names))

    async def put(self, name: str, answer: bytes, ttl: float) -> None:
        await self._use(lambda: self._backend.put(name, answer, ttl, MAX_BYTES))

    def warn(self, problem: str) -> None:
        logger.log(self._log_level, "The store at %s %s. Calls go on without it.", self._place, problem)

    async def _use(self, work: Callable[[], T], is_quick: bool = False) -> T:
        if is_quick:
            return self._guarded(work)
        async with self._threads:
            return await asyncio.to_thread(self._guarded, work)

    def _guarded(self, work: Callable[[], T]) -> T:
        if time.monotonic() >= self._down_until:
            try:
                return work()
            except Exception as error:  # Its message may quote a password.
                if time.monotonic() > self._down_until + _RETRY_AFTER:  # Once for each outage.
                    self.warn(f"cannot be used ({type(error).__name__})")
                self._down_until = time.monotonic() + _RETRY_AFTER
        raise StoreDown


@dataclass(frozen=True)
class Records:
    """Small records, in the first of some stores that works, or else in this process."""

    stores: tuple[Store, ...]

    async def update(self, name: str, change: Change[T], ttl: float) -> T:
        for store in self.stores:
            with suppress(StoreDown):
                return await store.update(name, change, ttl)
        record, result = change(_own_records().get(name, (None, 0))[0], time.time())
        _own_records()[name] = record, ttl
        return result


@per_process
def _own_records() -> TLRUCache[str, tuple[bytes | None, float]]:
    return TLRUCache(math.inf, lambda name, record, now: now + record[1])


@per_process
def _stores() -> dict[Path | SecretStr, Store]:
    return {}


def open_store(place: Path | SecretStr, log_level: int = logging.WARNING) -> Store:
    """The process's one store for a folder or a Redis URL. Nothing is touched until it is used."""
    if place not in _stores():
        if isinstance(place, Path):
            _stores()[place] = Store(SqliteBackend(place), str(place), log_level)
        else:
            from kimisearch._stores.redis import RedisBackend  # It needs an extra.

            _stores()[place] = Store(RedisBackend(place), without_login(place), log_level)
    return _stores()[place]


def records_for(store: Path | SecretStr | None, pace_folder: Path) -> Records:
    """The user's store if there is one, and else the folder that this machine's processes share."""
    on_this_machine = open_store(pace_folder, logging.INFO)
    return Records((open_store(store), on_this_machine) if store else (on_this_machine,))
