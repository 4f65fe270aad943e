"""Blocking work in a thread, one batch at a time. What comes up meanwhile goes into the next batch."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, TypeVar

from kimisearch._http.loop import in_background

Job = TypeVar("Job")
Results = asyncio.Future[list[Any] | None]
"""One for each job, or None if the batch failed."""

_MOST_A_BATCH = 1000


class Batches(Generic[Job]):
    def __init__(self, work: Callable[[Sequence[Job]], list[Any] | None]) -> None:
        self._work = work
        self._waiting: deque[tuple[Sequence[Job], Results]] = deque()
        self._worker: asyncio.Task[None] | None = None
        self.busy_since = math.inf
        """When the batch that is under way began."""

    def submit(self, jobs: Sequence[Job]) -> Results:
        """Jobs are done in the order of their coming, whether or not anyone waits for them."""
        results: Results = asyncio.get_running_loop().create_future()
        self._waiting.append((jobs, results))
        self._worker = self._worker or in_background(self._work_off())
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
        self._worker, self.busy_since = None, math.inf
