"""Paying once: an answer comes from memory, an identical call in flight or the store, before the service.

The memory is the whole process's, and each name in it is a digest that starts from the account. A `Cache` is
one client's view of it.
"""

import asyncio
import sys
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache, TLRUCache
from pydantic import SecretStr

from kimisearch._client.usage import SpendingLimitError
from kimisearch._exceptions import KimiSearchError, TimedOutError, reworded
from kimisearch._http.deadline import Deadline
from kimisearch._http.loop import per_process
from kimisearch._models import Page
from kimisearch._stores.answers import Lookup
from kimisearch._stores.protocol import Answer, Held, Question, place_for
from kimisearch._stores.store import open_store

Ask = Callable[[], Coroutine[Any, Any, Answer]]

MAX_BYTES = 64_000_000
READING_TIME = 1800
"""Seconds for which a page stays in memory for its later parts, whatever `cache_ttl` is."""
_OBJECT_SIZE = 1200  # What a model costs beside its strings, measured with tracemalloc and rounded up.
_ITEM_SIZE = 160  # The same for a link or an anchor.
_MOST_RECENT = 2000


class PrivateQuestion(Question[Page]):
    """One that may be answered with a login. A store gets neither its name nor its answer."""


class _Kept(NamedTuple):
    answer: Any
    size: int
    asked_at: float
    expires: float
    payer: "Cache"
    weight: int


def weight_of(answer: Any) -> int:
    """The bytes of memory that a page or a response takes."""
    models = [answer, *getattr(answer, "results", ())]
    weight = sum(_OBJECT_SIZE + sum(map(sys.getsizeof, vars(model).values())) for model in models)
    if isinstance(page := answer, Page):
        weight += sum(_ITEM_SIZE + len(url) + len(text) for url, text in page.html_links or ())
        weight += sum(_ITEM_SIZE + len(name) for name in page.anchors)
    return weight


@per_process
def _memory() -> TLRUCache[str, _Kept]:
    return TLRUCache(MAX_BYTES, lambda name, kept, now: kept.expires, getsizeof=lambda kept: kept.weight)


@per_process
def recent_pages() -> LRUCache[str, None]:
    """The URLs of the pages that entered the memory last, whoever asked. Names would not tell."""
    return LRUCache(_MOST_RECENT)


@dataclass(slots=True)
class Flight:
    """A request that is under way in this process, which identical calls join instead of paying again."""

    question: Question[Any]
    task: asyncio.Task[Any]
    payer: "Cache"
    deadline: Deadline
    callers: int = 0

    @contextmanager
    def joined(self) -> Iterator[None]:
        """The request is cancelled when its last caller leaves."""
        name, size = self.question.names[0], self.question.size
        _flights().setdefault(name, {})[size] = self
        self.callers += 1
        try:
            yield
        finally:
            self.callers -= 1
            if not self.callers:
                self.task.cancel()
                if (by_size := _flights().get(name, {})).get(size) is self:
                    del by_size[size]
                    if not by_size:
                        del _flights()[name]

    async def follow(self, deadline: Deadline) -> None:
        """Wait for another call's request. That counts against our own time, unless it waits for its turn."""
        ends_at = self.deadline.clock() + deadline.left
        while (left := ends_at - self.deadline.clock()) > 0 and not self.task.done():
            await asyncio.wait([self.task], timeout=left)
        deadline.left = min(deadline.left, left)
        is_answered = self.task.done() and not self.task.exception()
        if left <= 0 and not is_answered:
            raise deadline.error()


@per_process
def _flights() -> dict[str, dict[int, Flight]]:
    """By the name and the size of the question."""
    return {}


def flight_for(question: Question[Any], *, is_hopeful: bool) -> Flight | None:
    """A flight that will answer the question or, for the hopeful, one that is only believed to."""
    names = [*question.names, question.lesser] if is_hopeful and question.awaits_lesser else question.names
    for name in names:
        for size, flight in _flights().get(name, {}).items():
            largest = max(size, flight.question.widest) if is_hopeful else size
            if largest >= question.size and not flight.task.done():
                return flight
    return None


class Cache:
    def __init__(self, ttl: float, store: Path | SecretStr | None) -> None:
        self._ttl = ttl
        self._store = open_store(store) if store and ttl else None

    def clear(self) -> None:
        """Forget what this client asked for, in this process."""
        for name in [name for name, kept in _memory().items() if kept.payer is self]:
            _memory().pop(name, None)

    def hold(self, name: str, value: object, weight: int) -> None:
        """Keep something that is no answer, and takes `weight` bytes. It never enters the store."""
        if self._ttl:
            now = time.monotonic()
            with suppress(ValueError):  # It is larger than the whole cache.
                _memory()[name] = _Kept(value, 0, now, now + self._ttl, self, weight)

    def held(self, name: str) -> Any:
        """What `hold` was given, or None."""
        kept = _memory().get(name)
        return kept.answer if kept and kept.asked_at > time.monotonic() - self._ttl else None

    async def recall(self, question: Question[Answer], deadline: Deadline) -> Answer | None:
        """The answer, if it is there without a request."""
        if answer := self._from_memory(question):
            return answer.model_copy(update={"cached": True})
        if self._store is None or isinstance(question, PrivateQuestion):
            return None
        if held := await Lookup(self._store, question, self._ttl, deadline.timeout).get(deadline):
            self._remember(held)
        return held.answer if held else None

    async def once(self, question: Question[Answer], ask: Ask[Answer], deadline: Deadline) -> Answer:
        """The answer, which says whether it was there without a request of this call's own."""
        answer: Answer | None
        is_hopeful = True
        while (answer := self._from_memory(question)) is None:
            if (flight := flight_for(question, is_hopeful=is_hopeful)) is None:
                task = asyncio.create_task(self._ask_and_keep(question, ask, deadline))
                with Flight(question, task, self, deadline).joined():
                    return (await asyncio.shield(task)).answer
            with flight.joined():
                await flight.follow(deadline)
            error = flight.task.exception()
            if error is None and question.is_answered_by(held := flight.task.result()):
                answer = held.answer
                break
            is_hopeful = False
            # Any other failure may come from that client's limits, that question's size or that call's time.
            is_the_same_call = flight.payer is self and flight.question == question
            is_that_calls_own = isinstance(error, TimedOutError | SpendingLimitError)
            if is_the_same_call and isinstance(error, KimiSearchError) and not is_that_calls_own:
                raise reworded(error, str(error))
        return answer.model_copy(update={"cached": True})

    async def _ask_and_keep(
        self, question: Question[Answer], ask: Ask[Answer], deadline: Deadline
    ) -> Held[Answer]:
        if self._store and not isinstance(question, PrivateQuestion):
            held = await Lookup(self._store, question, self._ttl, deadline.timeout).get_or_ask(ask, deadline)
        else:
            held = question.paid(await ask())
        self._remember(held)
        return held

    def _from_memory(self, question: Question[Answer]) -> Answer | None:
        if not self._ttl:
            return None
        ttl = max(self._ttl, READING_TIME) if question.is_continued else self._ttl
        oldest = time.monotonic() - ttl
        for place, name in question.places.items():
            if (kept := _memory().get(place)) and kept.asked_at > oldest:
                held: Held[Answer] = Held(kept.answer, name, kept.size)
                if question.is_answered_by(held):
                    return held.answer
        return None

    def _remember(self, held: Held[Answer]) -> None:
        if not self._ttl:
            return
        memory, asked_at = _memory(), time.monotonic() - held.age
        expires = asked_at + (max(self._ttl, READING_TIME) if isinstance(held.answer, Page) else self._ttl)
        if isinstance(held.answer, Page):
            recent_pages()[held.answer.url] = None
        there = memory.get(held.name)
        name = place_for(held, there.size if there else 0)
        if replaced := memory.get(name):  # It may be a client's that keeps answers for longer.
            expires = max(expires, replaced.expires)
        with suppress(ValueError):  # It is larger than the whole cache.
            memory[name] = _Kept(held.answer, held.size, asked_at, expires, self, weight_of(held.answer))
