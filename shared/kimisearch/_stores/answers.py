"""Answers in a store: their format, and paying for each once however many processes want it."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Generic

from pydantic import BaseModel

from kimisearch._http.deadline import Deadline
from kimisearch._http.loop import in_background, per_process
from kimisearch._stores.protocol import Answer, Claim, Command, Get, Held, Put, Question, place_for
from kimisearch._stores.store import Store, StoreDown, longest_wait

MAX_BYTES = 256 * 2**20
"""Of cached answers in one store."""
_POLL, _SLOWEST_POLL = 0.1, 1.0  # Seconds between looks at another's claim. They slow while it is queued.
_CLAIM_TTL = 3.0  # Seconds for which a claim outlives its process.
_RENEWAL = _CLAIM_TTL / 3
_TICK = 0.2  # Seconds within which others learn that a holder has joined or left the queue.
_QUEUED, _ASKING = b" queued", b" asking"  # A claim ends with whether its holder waits for its turn.
_held = per_process(lambda: dict[Store, set[Claimant]]())


class _Stored(BaseModel, Generic[Answer]):
    answer: Answer
    size: int
    asked_at: float
    """By the store's clock."""


@dataclass(eq=False, slots=True)
class Claimant:
    """Its claim tells other processes that this one is getting an answer, so that they do not pay too."""

    store: Store
    name: str
    waits_for_a_turn: Callable[[], bool]
    token: bytes = field(default_factory=lambda: uuid.uuid4().hex.encode())
    state: bytes = _ASKING
    """What the store was last told."""

    def claim(self) -> Claim:
        return Claim({self.name: self.token + self.state}, _CLAIM_TTL)

    def hold(self) -> None:
        """Keep the claim alive until it is released."""
        if self.store not in _held():
            _held()[self.store] = set()
            in_background(_renew(self.store))
        _held()[self.store].add(self)

    def release(self) -> Claim:
        _held().get(self.store, set()).discard(self)
        return Claim({self.name: self.token}, ttl=0)


async def _renew(store: Store) -> None:
    """Renew all of this process's claims with one command, for as long as it has any."""
    renew_at = time.monotonic() + _RENEWAL
    while _held()[store]:
        await asyncio.sleep(_TICK)
        if all_are_due := time.monotonic() >= renew_at:
            renew_at = time.monotonic() + _RENEWAL
        claims = {}
        for claimant in _held()[store]:
            state = _QUEUED if claimant.waits_for_a_turn() else _ASKING
            if all_are_due or state != claimant.state:
                claimant.state, claims[claimant.name] = state, claimant.token + state
        if claims:
            await store.send(Claim(claims, _CLAIM_TTL))
    del _held()[store]


class Lookup(Generic[Answer]):
    """One call's view of one question in a store. The answers that it finds there are marked as cached."""

    def __init__(self, store: Store, question: Question[Answer], ttl: float, timeout: float) -> None:
        self._store, self._ttl, self._wait = store, ttl, longest_wait(timeout)
        self._question: Question[Answer] = question
        self._get = Get(list(question.places))
        self._size_there = 0
        self._format: type[_Stored[Answer]] = _Stored[question.kind]  # type: ignore[name-defined]

    async def get(self, deadline: Deadline) -> Held[Answer] | None:
        with suppress(StoreDown):
            async with deadline.running():
                (found,) = await self._store.run(self._get, wait=self._wait)
                return self._usable(found)
        return None

    async def get_or_ask(self, ask: Callable[[], Awaitable[Answer]], deadline: Deadline) -> Held[Answer]:
        if held := await self.get(deadline):
            return held
        name = f"claim:{self._question.names[0]}:{self._question.size}"
        claimant = Claimant(self._store, name, lambda: deadline.is_stopped)
        keep: list[Command] = []
        try:
            if held := await self._wait_for_others(claimant, deadline):
                return held
            claimant.hold()
            held = self._question.paid(await ask())
            place = place_for(held, self._size_there)
            keep.append(Put(place, partial(self._serialised, held), self._ttl, MAX_BYTES))
            return held
        finally:
            # The wait is for a process that ends after this call. The commands go on without it.
            sent = self._store.send(*keep, claimant.release())
            await self._store.wait_for(sent, min(self._wait, deadline.left))

    async def _wait_for_others(self, claimant: Claimant, deadline: Deadline) -> Held[Answer] | None:
        """Another process's answer, or None once it is for this one to ask.

        The wait counts against the deadline, except while the holder of the claim waits for its turn.
        """
        with suppress(StoreDown):
            async with deadline.running() as timer:
                answer, holder = await self._claim(claimant)
                pause = _POLL
                while holder and not answer:
                    with deadline.stopped(timer) if holder.endswith(_QUEUED) else nullcontext():
                        await asyncio.sleep(pause)
                        answer, holder = await self._claim(claimant)
                    pause = min(pause + _POLL, _SLOWEST_POLL) if holder.endswith(_QUEUED) else _POLL
                return answer
        return None

    async def _claim(self, claimant: Claimant) -> tuple[Held[Answer] | None, bytes]:
        """The answer, which the last holder may just have left, and any claim that stands in the way."""
        others, found = await self._store.run(claimant.claim(), self._get, wait=self._wait)
        return self._usable(found), others[0] if others else b""

    def _usable(self, found: Sequence[bytes | None]) -> Held[Answer] | None:
        question = self._question
        for (place, name), data in zip(question.places.items(), found, strict=True):
            if data is None:
                continue
            try:
                stored = self._format.model_validate_json(data)
            except ValueError:
                self._store.warn("holds a damaged answer")
                continue
            if place == question.names[0]:
                self._size_there = stored.size
            age = self._store.now() - stored.asked_at
            held = Held(stored.answer.model_copy(update={"cached": True}), name, stored.size, max(age, 0))
            if age < self._ttl and question.is_answered_by(held):
                return held
        return None

    def _serialised(self, held: Held[Answer], now: float) -> bytes:
        return self._format(answer=held.answer, size=held.size, asked_at=now).model_dump_json().encode()
