"""Where processes share small records and cached answers, and going on without that when it fails."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from cachetools import TTLCache
from pydantic import SecretStr

from kimisearch._http.loop import at_exit, in_background, per_process
from kimisearch._http.proxy import without_login
from kimisearch._stores.protocol import RECORD_TTL, Backend, Change, Command, Update
from kimisearch._stores.sqlite import SqliteBackend

T = TypeVar("T")

logger = logging.getLogger("kimisearch")

_RETRY_AFTER = 10  # Seconds to do without a store that has failed.
_SHARE_OF_TIMEOUT, _LONGEST_WAIT = 0.25, 5
Results = asyncio.Future[list[Any] | None]
"""One for each job, or None if the batch failed."""

_MOST_A_BATCH = 1000
_stores = per_process(lambda: dict[Path | SecretStr, Store]())


class Batches(Generic[T]):
    """Blocking work in a thread, one batch at a time. What comes up meanwhile goes into the next batch."""

    def __init__(self, work: Callable[[Sequence[T]], list[Any] | None]) -> None:
        self._work = work
        self._waiting: deque[tuple[Sequence[T], Results]] = deque()
        self.worker: asyncio.Task[None] | None = None
        self.busy_since = math.inf
        """When the batch that is under way began."""

    def submit(self, jobs: Sequence[T]) -> Results:
        """Jobs are done in the order of their coming, whether or not anyone waits for them."""
        results: Results = asyncio.get_running_loop().create_future()
        self._waiting.append((jobs, results))
        self.worker = self.worker or in_background(self._work_off())
        return results

    async def _work_off(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST_A_BATCH))]
            self.busy_since, done = time.monotonic(), None
            with suppress(RuntimeError):  # No thread can be started.
                done = await asyncio.to_thread(self._work, [job for jobs, _ in batch for job in jobs])
            in_order = iter(done or ())
            for jobs, results in batch:
                results.set_result(None if done is None else list(islice(in_order, len(jobs))))
        self.worker, self.busy_since = None, math.inf


class StoreDown(Exception):
    """The store cannot be used just now."""


def longest_wait(timeout: float) -> float:
    """How long a call waits for a silent store, which leaves it the time to ask the service."""
    return min(timeout * _SHARE_OF_TIMEOUT, _LONGEST_WAIT)


class Store:
    """A backend that holds up nobody. After it fails, it is left alone for a while and raises `StoreDown`."""

    def __init__(self, backend: Backend, place: str, log_level: int) -> None:
        self._backend, self._place, self._log_level = backend, place, log_level
        self.now = backend.now
        # The pace has batches of its own, so that a turn never waits behind a large page.
        self._updates = Batches[Update](partial(self._guarded, backend.update))
        self._commands = Batches[Command](partial(self._guarded, backend.run))
        self._down_until = self._failed_at = -math.inf

    async def update(self, update: Update, wait: float) -> Any:
        self._check()
        try:
            return self._backend.update([update], may_wait=False)[0]
        except BlockingIOError:
            pass
        except Exception as error:
            self._fail(error)
            raise StoreDown from None
        (result,) = await self._outcome(self._updates.submit([update]), wait)
        return result

    async def run(self, *commands: Command, wait: float) -> list[Any]:
        self._check()
        return await self._outcome(self._commands.submit(commands), wait)

    def send(self, *commands: Command) -> Results:
        """Start commands that nobody need wait for."""
        return self._commands.submit(commands)

    async def wait_for(self, results: asyncio.Future[Any], wait: float) -> None:
        """The time for which the store has been silent already is part of the wait."""
        now = time.monotonic()
        silent_since = min(now, self._updates.busy_since, self._commands.busy_since)
        await asyncio.wait([results], timeout=max(silent_since + wait - now, 0))

    async def finish(self) -> None:
        """Wait for the commands that no call waits for, since one may be storing a paid answer."""
        if self._commands.worker:
            await self.wait_for(self._commands.worker, _LONGEST_WAIT)
        self._backend.close()

    def warn(self, problem: str) -> None:
        logger.log(self._log_level, "The store at %s %s. Calls go on without it.", self._place, problem)

    def _check(self) -> None:
        if time.monotonic() < self._down_until:
            raise StoreDown

    async def _outcome(self, results: Results, wait: float) -> list[Any]:
        await self.wait_for(results, wait)
        if not results.done():
            self._warn_of_outage("is too slow")
            raise StoreDown
        if (found := results.result()) is None:
            raise StoreDown
        return found

    def _guarded(self, work: Callable[[Sequence[T]], list[Any]], jobs: Sequence[T]) -> list[Any] | None:
        if time.monotonic() >= self._down_until:
            try:
                return work(jobs)
            except Exception as error:
                self._fail(error)
        return None

    def _fail(self, error: Exception) -> None:
        self._down_until = time.monotonic() + _RETRY_AFTER
        # The error's own message may quote a password.
        self._warn_of_outage(f"cannot be used ({type(error).__name__})")

    def _warn_of_outage(self, problem: str) -> None:
        """Once, however long it lasts."""
        if time.monotonic() > self._failed_at + 2 * _RETRY_AFTER:
            self.warn(problem)
        self._failed_at = time.monotonic()


@dataclass(frozen=True)
class Records:
    """Small records, in the first of some stores that works, or else in this process."""

    stores: tuple[Store, ...]

    async def update(self, name: str, change: Change[T], wait: float) -> T:
        for store in self.stores:
            with suppress(StoreDown):
                return cast(T, await store.update(Update(name, change), wait))
        record, result = change(_own_records().get(name), time.time())
        _own_records()[name] = record
        return result


@per_process
def _own_records() -> TTLCache[str, bytes]:
    return TTLCache(math.inf, RECORD_TTL)


def open_store(place: Path | SecretStr, log_level: int = logging.WARNING) -> Store:
    """The process's one store for a folder or a Redis URL. Nothing is touched until it is used."""
    stores = _stores()
    if store := stores.get(place):
        return store
    if isinstance(place, Path):
        stores[place] = Store(SqliteBackend(place), str(place), log_level)
    else:
        from kimisearch._stores.redis import RedisBackend  # It needs an extra.

        stores[place] = Store(RedisBackend(place), without_login(place), log_level)
    return stores[place]


@at_exit
async def _finish_all() -> None:
    await asyncio.gather(*(store.finish() for store in _stores().values()))


def records_for(store: Path | SecretStr | None, pace_folder: Path) -> Records:
    """The user's store if there is one, and else the folder that this machine's processes share."""
    on_this_machine = open_store(pace_folder, logging.INFO)
    return Records((open_store(store), on_this_machine) if store else (on_this_machine,))
