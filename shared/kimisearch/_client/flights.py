"""The requests that are under way in this process, which identical calls join instead of paying again."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from kimisearch._http.deadline import Deadline
from kimisearch._http.loop import per_process
from kimisearch._stores.question import Question

_POLL = 0.1  # Seconds between looks at whether a flight still waits for its turn.


@dataclass(slots=True)
class Flight:
    question: Question[Any]
    task: asyncio.Task[Any]
    payer: int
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
        left = deadline.left
        while not self.task.done():
            started, was_stopped = time.monotonic(), self.deadline.is_stopped
            await asyncio.wait([self.task], timeout=min(left, _POLL))
            is_answered = self.task.done() and not self.task.exception()
            if not (was_stopped or is_answered):
                left = deadline.spend(time.monotonic() - started, left)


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
