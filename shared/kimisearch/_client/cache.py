"""Paying once: identical calls in flight share one request, and answers are kept for a while.

The memory and the flights are the whole process's, and each name in them is a digest that starts from the
account. A `Cache` is one call's view of them, and of its store.
"""

import asyncio
import sys
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import TLRUCache
from pydantic import BaseModel, SecretStr

from kimisearch._client.deadline import Deadline
from kimisearch._exceptions import KimiSearchError, TimedOutError, reworded
from kimisearch._http.loop import in_background, per_process
from kimisearch._models import Page, SearchResponse
from kimisearch._stores.store import Store, StoreDown, open_store

Answer = TypeVar("Answer", SearchResponse, Page)
Ask = Callable[[], Coroutine[Any, Any, Answer]]

MAX_BYTES = 64_000_000
READING_TIME = 1800
"""Seconds for which a page stays in memory for its later parts, whatever `cache_ttl` is."""
_OBJECT_SIZE = 1200  # What a model costs beside its strings, measured with tracemalloc and rounded up.
_CLAIM = 3.0  # Seconds for which a process's claim on a question outlives the process.
_POLL = 0.1


@dataclass(frozen=True)
class Question(Generic[Answer]):
    kind: type[Answer]
    names: Sequence[str]
    """Its own name, and then those of any wider questions that answer it too."""
    size: int = 0
    """The number of results. An answer to a larger question will do."""
    is_continued: bool = False
    """Whether it asks for a later part of a page."""


class _Stored(BaseModel, Generic[Answer]):
    answer: Answer
    size: int
    asked_at: float


_STORED: dict[type, type[_Stored[Any]]] = {SearchResponse: _Stored[SearchResponse], Page: _Stored[Page]}


class _Kept(NamedTuple):
    answer: Any
    size: int
    asked_at: float
    expires: float
    payer: int


@dataclass(slots=True)
class _Flight:
    """A request that is under way. It is cancelled when its last caller leaves."""

    question: Question[Any]
    task: asyncio.Task[Any]
    payer: int
    deadline: Deadline
    callers: int = 0


def _weight(kept: _Kept) -> int:
    models = [kept.answer, *getattr(kept.answer, "results", ())]
    return sum(_OBJECT_SIZE + sum(map(sys.getsizeof, vars(model).values())) for model in models)


@per_process
def _memory() -> TLRUCache[str, _Kept]:
    return TLRUCache(MAX_BYTES, lambda name, kept, now: kept.expires, getsizeof=_weight)


@per_process
def _flights() -> dict[str, dict[int, _Flight]]:
    return {}


class Cache:
    def __init__(self, ttl: float, store: Path | SecretStr | None, client_id: int) -> None:
        self._ttl, self._id = ttl, client_id
        self._store = open_store(store) if store and ttl else None

    def clear(self) -> None:
        """Forget what this client asked for, in this process."""
        for name in [name for name, kept in _memory().items() if kept.payer == self._id]:
            _memory().pop(name, None)

    async def recall(self, question: Question[Answer]) -> Answer | None:
        found = self._from_memory(question) or await self._from_store(question)
        return found and _as_cached(found)

    async def once(self, question: Question[Answer], ask: Ask[Answer], deadline: Deadline) -> Answer:
        """The answer, which says whether it was there without a request of this call's own."""
        answer: Answer | None
        while (answer := self._from_memory(question)) is None:
            if (flight := _flight_for(question)) is None:
                task = asyncio.create_task(self._ask_and_keep(question, ask, deadline))
                with _aboard(_Flight(question, task, self._id, deadline)):
                    return await asyncio.shield(task)
            with _aboard(flight):
                await _follow(flight, deadline)
            if (error := flight.task.exception()) is None:
                answer = flight.task.result()
                break
            # Any other failure may come from that client's limits, that question's size or that call's time.
            is_the_same_call = flight.payer == self._id and flight.question == question
            if (
                is_the_same_call
                and isinstance(error, KimiSearchError)
                and not isinstance(error, TimedOutError)
            ):
                raise reworded(error, str(error))
        return _as_cached(answer)

    def _from_memory(self, question: Question[Answer]) -> Answer | None:
        oldest = time.monotonic() - max(self._ttl, READING_TIME * question.is_continued)
        for name in question.names if self._ttl else ():
            if (kept := _memory().get(name)) and kept.size >= question.size and kept.asked_at > oldest:
                answer: Answer = kept.answer
                return answer
        return None

    async def _from_store(self, question: Question[Answer]) -> Answer | None:
        if self._store is None:
            return None
        with suppress(StoreDown):
            for data in await self._store.get(question.names):
                try:
                    stored = _STORED[question.kind].model_validate_json(data)
                except ValueError:
                    self._store.warn("holds a damaged answer")
                    continue
                if stored.size >= question.size and (age := time.time() - stored.asked_at) < self._ttl:
                    self._remember(question, stored.answer, age)
                    answer: Answer = stored.answer
                    return answer
        return None

    async def _ask_and_keep(self, question: Question[Answer], ask: Ask[Answer], deadline: Deadline) -> Answer:
        if self._store is None:
            self._remember(question, answer := await ask())
            return answer
        left = deadline.left
        while (found := await self._from_store(question)) is None:
            started = time.monotonic()
            async with _claim(self._store, f"claim:{question.names[0]}:{question.size}") as is_ours:
                # The process that held the claim may have finished just before we took it.
                if is_ours and (found := await self._from_store(question)):
                    break
                if is_ours:
                    self._remember(question, answer := await ask())
                    stored = _STORED[question.kind](answer=answer, size=question.size, asked_at=time.time())
                    with suppress(StoreDown):
                        await self._store.put(question.names[0], stored.model_dump_json().encode(), self._ttl)
                    return answer
            await asyncio.sleep(_POLL)
            left = deadline.spend(time.monotonic() - started, left)
        return _as_cached(found)

    def _remember(self, question: Question[Answer], answer: Answer, age: float = 0) -> None:
        if self._ttl:
            asked_at = time.monotonic() - age
            expires = asked_at + max(self._ttl, READING_TIME * (question.kind is Page))
            with suppress(ValueError):  # It is larger than the whole cache.
                _memory()[question.names[0]] = _Kept(answer, question.size, asked_at, expires, self._id)


def _as_cached(answer: Answer) -> Answer:
    return answer.model_copy(update={"cached": True})


def _flight_for(question: Question[Answer]) -> _Flight | None:
    for name in question.names:
        for size, flight in _flights().get(name, {}).items():
            if size >= question.size and not flight.task.done():
                return flight
    return None


@contextmanager
def _aboard(flight: _Flight) -> Iterator[None]:
    name, size = flight.question.names[0], flight.question.size
    _flights().setdefault(name, {})[size] = flight
    flight.callers += 1
    try:
        yield
    finally:
        flight.callers -= 1
        if not flight.callers:
            flight.task.cancel()
            if (flights := _flights().get(name, {})).get(size) is flight:
                del flights[size]
                if not flights:
                    del _flights()[name]


async def _follow(flight: _Flight, deadline: Deadline) -> None:
    """Wait for another call's request. That counts against our own time, unless it waits for its turn."""
    left = deadline.left
    while not flight.task.done():
        started, was_stopped = time.monotonic(), flight.deadline.is_stopped
        await asyncio.wait([flight.task], timeout=min(left, _POLL))
        is_answered = flight.task.done() and not flight.task.exception()
        if not (was_stopped or is_answered):
            left = deadline.spend(time.monotonic() - started, left)


@asynccontextmanager
async def _claim(store: Store, name: str) -> AsyncIterator[bool]:
    """Whether this process is the one to ask. It renews its claim while it does."""
    token = uuid.uuid4().hex.encode()

    def take(record: bytes | None, now: float) -> tuple[bytes | None, bool]:
        is_ours = record is None or record.startswith(token)
        return token + f" {now}".encode() if is_ours else record, is_ours

    def release(record: bytes | None, now: float) -> tuple[bytes | None, None]:
        return None if record and record.startswith(token) else record, None

    async def renew() -> None:
        while True:
            await asyncio.sleep(_CLAIM / 3)
            with suppress(StoreDown):
                await store.update(name, take, _CLAIM)

    is_ours = True
    with suppress(StoreDown):
        is_ours = await store.update(name, take, _CLAIM)
    if not is_ours:
        yield False
        return
    renewing = in_background(renew())
    try:
        yield True
    finally:
        renewing.cancel()
        with suppress(StoreDown):
            await store.update(name, release, _CLAIM)
