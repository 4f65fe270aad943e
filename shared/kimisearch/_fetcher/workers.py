"""The worker processes that read pages.

A few kilobytes of HTML or PDF can cost a parser minutes or gigabytes. In a process of its own, such a page
is stopped at its deadline and harms no other call.
"""

import asyncio
import json
import os
import pickle
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from kimisearch._exceptions import ConfigurationError, InvalidRequestError
from kimisearch._fetcher.politeness import Clock, Slots
from kimisearch._fetcher.worker import OUT_OF_MEMORY, Outcome, Reader
from kimisearch._http import greenlets
from kimisearch._http.loop import at_exit, in_real_thread, per_process

_CANNOT_START = (
    "The local fetcher could not start a worker process. Check that sys.executable is Python, "
    "which it is not in a frozen program."
)
_IN_A_WORKER = "_KIMISEARCH_IN_A_WORKER"  # A program that was started in Python's place finds this set.
_MOST_WORKERS = min(max(2 * (os.cpu_count() or 1), 4), 8)  # One host gets half of them.
_WARMED_UP = 2
_KEEP_ALIVE = 60
# Workers read hostile files, so they get what Python needs to start, and none of the keys in the environment.
_PASSED_ON = ("PATH", "SYSTEMROOT", "PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
# A thread and a malloc arena for each core would use up a worker's address space on a large machine.
_ONE_THREAD = {"RAYON_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}


def _start_process() -> "subprocess.Popen[bytes] | greenlets.Process":
    """It gets a process group of its own, since Ctrl-C is for the program to handle."""
    if getattr(sys, "frozen", False) or _IN_A_WORKER in os.environ or not sys.executable:
        raise ConfigurationError(_CANNOT_START)
    command = [sys.executable, "-P", "-m", "kimisearch._fetcher.worker"]
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | _ONE_THREAD
    environment[_IN_A_WORKER] = "1"
    environment["PYTHONPATH"] = os.pathsep.join(str(folder) for folder in sys.path if folder)
    if "gevent.monkey" in sys.modules and os.name == "posix":
        return greenlets.Process(command, environment)
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
    )


def _joined(pieces: list[Any]) -> Any:
    if isinstance(pieces[0], list):
        return [row for piece in pieces for row in piece]
    if isinstance(pieces[0], dict):
        return {key: value for piece in pieces for key, value in piece.items()}
    return "".join(pieces) if isinstance(pieces[0], str) else pieces[0]


class Worker:
    def __init__(self) -> None:
        self._is_ready = False
        try:
            self.process = _start_process()
        except OSError:
            raise ConfigurationError(_CANNOT_START) from None

    def do(self, read: Reader, body: bytes) -> Outcome | None:
        """Block until the job has an outcome. None means that the process has ended."""
        assert self.process.stdin and self.process.stdout
        if not (self._is_ready or self.process.stdout.readline().strip() == b"ready"):
            raise ConfigurationError(_CANNOT_START)
        self._is_ready = True
        with suppress(OSError, ValueError):
            self.process.stdin.writelines([pickle.dumps((read, len(body))), body])
            self.process.stdin.flush()
            pieces = defaultdict(list)
            while (line := self.process.stdout.readline()) not in (b"\n", b"\r\n"):
                name, piece = json.loads(line)
                if isinstance(piece, list):  # The garbage collector stops following a tuple of strings.
                    piece = [tuple(row) for row in piece]
                pieces[name].append(piece)
            return {name: _joined(parts) for name, parts in pieces.items()}
        return None

    def stop(self) -> None:
        """Block until the process is gone."""
        assert self.process.stdin and self.process.stdout
        with suppress(OSError), self.process.stdin, self.process.stdout:
            self.process.kill()
        self.process.wait()


class Workers:
    def __init__(self) -> None:
        self._idle: dict[Worker, asyncio.TimerHandle] = {}  # With the timer that retires it.
        self._busy: set[Worker] = set()
        self._slots = Slots(_MOST_WORKERS)

    async def run(self, read: Reader, body: bytes, host: str, clock: Clock) -> Outcome:
        """Call it while the clock runs."""
        async with AsyncExitStack() as held:
            await self._slots.take(host, clock, held)
            worker, outcome = self._take(), None
            self._busy.add(worker)
            try:
                outcome = await in_real_thread(partial(worker.do, read, body))
            finally:
                self._give_back(worker, is_sound=outcome is not None)
        if outcome is None and worker.process.poll() == -signal.SIGABRT:  # As Rust does without memory.
            raise InvalidRequestError(OUT_OF_MEMORY)
        if outcome is None:
            raise InvalidRequestError("This page is too complex or too damaged to read. Use another source.")
        if "error" in outcome:
            raise InvalidRequestError(outcome["error"])
        return outcome

    def warm_up(self) -> None:
        """Have workers start while a crawl's first requests are on their way."""
        while len(self._idle) + len(self._busy) < _WARMED_UP:
            self._give_back(Worker(), is_sound=True)

    async def stop_all(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.stop()

    def _take(self) -> Worker:
        while self._idle:
            worker, expiry = self._idle.popitem()
            expiry.cancel()
            if worker.process.poll() is None:
                return worker
            worker.stop()
        return Worker()

    def _give_back(self, worker: Worker, *, is_sound: bool) -> None:
        self._busy.discard(worker)
        if is_sound:
            self._idle[worker] = asyncio.get_running_loop().call_later(_KEEP_ALIVE, self._retire, worker)
        else:
            worker.stop()

    def _retire(self, worker: Worker) -> None:
        del self._idle[worker]
        worker.stop()


workers = per_process(Workers)
at_exit(lambda: workers().stop_all())
